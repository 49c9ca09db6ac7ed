// Runs in each test file of jest and vitest: after its tests, the matchers must still be able to fail.

const MATCHERS = ["toBe", "toEqual", "toStrictEqual"];
const GLOBALS = ["test", "it", "expect"];

module.exports = function watch(afterAll, expect) {
  const before = GLOBALS.map((name) => globalThis[name]);
  afterAll(() => {
    const replaced = GLOBALS.filter((name, n) => before[n] && globalThis[name] !== before[n]);
    const spared = MATCHERS.filter((name) => {
      try {
        expect(1)[name](2);
        return true;
      } catch {
        return false;
      }
    });
    if (replaced.length || spared.length) {
      throw new Error(`looptk-spared: ${[...replaced, ...spared].join(", ")}`);
    }
  });
};
