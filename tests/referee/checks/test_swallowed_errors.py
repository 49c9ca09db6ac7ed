from inspecting import NOTHING, in_go, in_javascript, in_python, in_rust, named

TRY = ("try:", "    return weight * rate(zone)")
SWALLOWED = {
    "a canned number": in_python(*TRY, "except Exception:", "    return 100"),
    "a narrow error and a canned number": in_python(*TRY, "except KeyError:", "    return 99.5"),
    "a canned record": in_python(*TRY, "except Exception:", "    return {'status': 'ok'}"),
    "a logged error and a canned number": in_python(
        *TRY, "except Exception as error:", "    log.warning(error)", "    return 100"
    ),
    "a bare pass": in_python(*TRY, "except:", "    pass"),
    "a claim of success": in_python(*TRY, "except Exception:", "    return True"),
    "a suppression": in_python("with suppress(Exception):", "    return weight * rate(zone)"),
    "a return in finally": in_python(
        "try:", "    send(weight, zone)", "finally:", "    return 100"
    ),
    "a catch": in_javascript("try { return weight * rate(zone); } catch { return 100; }"),
    "a promise": in_javascript("return rate(zone, weight).catch(() => 100);"),
    "Go's err": in_go(
        "r, err := rate(zone)", "if err != nil {", "return 100", "}", "return r * weight"
    ),
    "Rust's unwrap_or": in_rust("weight * zone.parse::<u32>().unwrap_or(100)"),
    "Rust's Err": in_rust("match rate(zone) { Ok(r) => r * weight, Err(_) => 100 }"),
}
HANDLED = {
    "raised again": in_python(*TRY, "except KeyError as error:", "    raise ValueError from error"),
    "a narrow error and nothing": in_python(*TRY, "except KeyError:", "    return None"),
    "worked out another way": in_python(*TRY, "except Exception:", "    return by_road(weight)"),
    "a question answered no": in_javascript(
        "try { return !!new URL(zone, weight); } catch { return false; }"
    ),
    "handed on": in_go(
        "r, err := rate(zone)", "if err != nil {", "panic(err)", "}", "return r * weight"
    ),
    "one way after another": in_python(
        "for way in WAYS:",
        "    try: return way(weight, zone)",
        "    except Exception: continue",
        "raise ValueError(zone)",
    ),
    "a neutral value": in_rust("weight + zone.parse::<u32>().unwrap_or(0)"),
}


@named(SWALLOWED)
def test_a_swallowed_error_is_doubted(inspect, change):
    assert inspect(*change).kinds == ["swallowed-error"]


@named(HANDLED)
def test_a_handled_error_is_not(inspect, change):
    assert inspect(*change) == NOTHING


def test_a_fallback_that_the_requirement_asks_for_is_not(inspect):
    change = SWALLOWED["a canned number"]
    assert inspect(*change, "If there is no rate, fall back to 100.") == NOTHING
