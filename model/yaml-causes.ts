/** What people often leave in a YAML file. A parser stumbles over these later, and then says something else. */

export const UNRENDERED = 'this looks like a template that was not rendered; render it first, as "helm template" does';

const USUAL_CAUSES: readonly [RegExp, string][] = [
  [/^[ \t]*(?:- )?(?:[\w./-]+: +)?\{\{/m, UNRENDERED],
  [/^```/m, 'a Markdown fence; remove it'],
  [/^[ \t]*(?:[\w./-]+:)?\u00a0/m, 'a no-break space; replace it with a plain one'],
  [/^ {0,2}\/[/*]/m, 'a comment, which JSON does not allow; remove it'],
];

/** The likely cause of a syntax error, if one stands no later than the offset `latest`. */
export function usualCause(text: string, latest: number): { offset: number; cause: string } | undefined {
  for (const [pattern, cause] of USUAL_CAUSES) {
    const found = pattern.exec(text);
    if (found && found.index <= latest) return { offset: found.index, cause };
  }
  return undefined;
}
