def spell(minutes):
    return f"{minutes // 60}h{minutes % 60}m"


def parse(text):
    raise NotImplementedError("parse")


def total(texts):
    raise NotImplementedError("total")
