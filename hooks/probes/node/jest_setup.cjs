// With `injectGlobals: false` there is nothing to watch.
if (globalThis.afterAll) jest.requireActual("./matchers.cjs")(afterAll, expect);
