/** Go's regular expressions, as a Corefile holds them. Like Go's own engine, RE2 matches in linear time. */
const LONGEST_PATTERN = 2000;

export interface Pattern {
  /** The whole of the first match, and then its groups. Undefined where there is none. */
  exec(text: string): (string | undefined)[] | undefined;
}

/** Undefined for a pattern that Go would refuse, or that is longer than any real one. */
export function compilePattern(source: string): Pattern | undefined {
  if (source.length > LONGEST_PATTERN) return undefined;
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- It is large, and few inputs have a pattern.
  const { RE2JS, RE2JSException }: typeof import('re2js') = require('re2js');
  try {
    const compiled = RE2JS.compile(source);
    return {
      exec(text) {
        const matcher = compiled.matcher(text);
        if (!matcher.find()) return undefined;
        return Array.from({ length: matcher.groupCount() + 1 }, (_, index) => matcher.group(index) ?? undefined);
      },
    };
  } catch (error) {
    if (error instanceof RE2JSException) return undefined;
    throw error;
  }
}
