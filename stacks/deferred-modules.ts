/** Nearly half of CDKTF's start-up goes to libraries that most commands never call. These load at their first use. */
import Module, { createRequire } from 'node:module';

const SELDOM_USED = ['archiver', 'json-stable-stringify', 'semver'];

function defer(file: string): void {
  const stub = Object.assign(new Module(file), { loaded: true });
  const load = (): unknown => {
    if (require.cache[file] === stub) Reflect.deleteProperty(require.cache, file);
    return createRequire(file)(file);
  };
  stub.exports = new Proxy(() => undefined, {
    get: (_, key): unknown => Reflect.get(Object(load()), key),
    apply: (_, self, args): unknown => {
      const library = load();
      if (typeof library !== 'function') throw new TypeError(`${file} exports no function`);
      return Reflect.apply(library, self, args);
    },
  });
  require.cache[file] ??= stub;
}

/** To be called before CDKTF is first imported. */
export function deferCdktfLibraries(): void {
  const { resolve } = createRequire(require.resolve('cdktf'));
  for (const name of SELDOM_USED) defer(resolve(name));
}
