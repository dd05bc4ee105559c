/** Lines for people: results on standard output, all else on standard error. */
import { printable } from '../gate/reports/text';
import { wrapped } from '../model/text';

export function say(line: string): void {
  console.error(printable(line));
}

/** The width of the terminal that shows standard output, if there is one. */
export const columns = (): number | undefined => process.stdout.columns || undefined;

/** Prints a report for people. A terminal would break its long lines within a word. */
export function show(report: string): void {
  console.log(wrapped(report, columns() ?? Infinity));
}
