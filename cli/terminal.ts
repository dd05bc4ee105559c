/** Progress and questions, on standard error: a live list on a terminal, plain lines anywhere else. */
import { createInterface } from 'node:readline';
import { type EngineEvent, type IoHost, type Question, runTask as runFor, type Task } from '../engine/events';
import { changesText } from '../engine/report/text';
import { formatFindings } from '../gate/reports';
import { printable } from '../gate/reports/text';
import { InputError } from '../model/errors';
import { say, show } from './output';

/** A log gets a line from a task that has been silent for this long. */
const SILENT_SECONDS = 15;

/** A task that is under way. */
interface Row {
  title: string;
  /** Stands under the title until the task ends. */
  notice: string;
  silentSeconds: number;
  readonly clock: NodeJS.Timeout;
  /** The list's own row, once it is drawn. */
  shown?: { title: string; output: string };
  readonly ended: Promise<boolean>;
  readonly end: (succeeded: boolean) => void;
}

async function draw(rows: readonly Row[]): Promise<void> {
  const { Listr, ListrLogger, ProcessOutput } = await import('listr2');
  const logger = new ListrLogger({ processOutput: new ProcessOutput(process.stderr, process.stderr) });
  const tasks = rows.map((row) => ({
    title: row.title,
    task: async (_: unknown, shown: NonNullable<Row['shown']>) => {
      row.shown = shown;
      const succeeded = await row.ended;
      shown.title = row.title;
      if (!succeeded) throw new Error(row.title);
    },
  }));
  // Its own signal listener would exit while Terraform is still saving.
  const options = { concurrent: true, exitOnError: false, registerSignalListeners: false };
  await new Listr(tasks, { ...options, rendererOptions: { logger, showErrorMessage: false } }).run();
}

export class Terminal implements IoHost {
  /** Settles when all that was notified has been shown. The live list holds other output back until it ends. */
  shown: Promise<void> = Promise.resolve();
  private readonly isLive =
    process.stderr.isTTY && process.stdout.isTTY && !process.env.CI && process.env.TERM !== 'dumb';
  private readonly rows = new Map<string, Row>();
  private readonly undrawn: Row[] = [];
  /** Answers that arrived together, as from a pipe, wait here for their questions. */
  private readonly typed: string[] = [];

  constructor(private readonly options: { readonly autoApprove?: boolean; readonly signal?: AbortSignal } = {}) {}

  notify(event: EngineEvent): void {
    const row = 'stack' in event ? this.rows.get(event.stack) : undefined;
    switch (event.type) {
      case 'started':
        return this.start(event.stack, event.activity);
      case 'progress':
        if (row?.shown) row.shown.output = printable(event.message);
        if (row) row.silentSeconds = 0;
        return row && this.isLive ? undefined : say(`${event.stack}: ${event.message}`);
      case 'finished':
        return this.end(event.stack, `${event.stack}: ${event.outcome} (${Math.round(event.seconds)} s)`);
      case 'failed':
        return this.end(event.stack);
      case 'reviewed':
        return this.inTurn(() => {
          const { stacks, findings } = event.summary;
          if (stacks.some(({ status }) => status === 'changed')) show(`${changesText(event.summary)}\n`);
          if (findings.length > 0) show(`${formatFindings(findings)}\n`);
        });
      default:
        return this.inTurn(() => say(event.type === 'warning' ? `warning: ${event.message}` : event.message));
    }
  }

  async confirm({ message }: Question): Promise<boolean> {
    if (this.options.autoApprove) return true;
    await this.shown;
    process.stderr.write(`${printable(message)} Type "yes" to go on: `);
    const answer = await this.nextLine();
    if (!process.stdin.isTTY || answer === undefined) process.stderr.write('\n');
    if (answer !== undefined || this.options.signal?.aborted) return answer?.trim() === 'yes';
    throw new InputError('nobody answered; run this on a terminal, or pass --auto-approve');
  }

  /** Shows a line even while the live list is drawn. */
  sayAtOnce(line: string): void {
    const [row] = this.rows.values();
    if (!row?.shown) return say(line);
    row.notice = `\n${line}`;
    row.shown.title += row.notice;
  }

  private inTurn(print: () => void | Promise<void>): void {
    if (this.isLive) this.shown = this.shown.then(print);
    else void print();
  }

  private start(stack: string, activity: string): void {
    const [title, began] = [printable(`${stack}: ${activity}`), Date.now()];
    const tick = (): void => {
      const taken = `${Math.round((Date.now() - began) / 1000)} s`;
      if (row.shown) row.shown.title = `${title} (${taken})${row.notice}`;
      else if (!this.isLive && ++row.silentSeconds % SILENT_SECONDS === 0) say(`${title}, for ${taken} so far`);
    };
    let end: Row['end'] = () => {};
    const ended = new Promise<boolean>((resolve) => (end = resolve));
    const row: Row = { title, notice: '', silentSeconds: 0, clock: setInterval(tick, 1000).unref(), ended, end };
    this.rows.set(stack, row);
    if (!this.isLive) return say(title);
    // Tasks that start together share one list.
    if (this.undrawn.push(row) === 1) this.inTurn(() => draw(this.undrawn.splice(0)));
  }

  /** A task that failed has no outcome. The command's error says why. */
  private end(stack: string, outcome?: string): void {
    const row = this.rows.get(stack);
    clearInterval(row?.clock);
    this.rows.delete(stack);
    if (!row || !this.isLive) return outcome ? say(outcome) : undefined;
    row.title = printable(outcome ?? row.title);
    row.end(outcome !== undefined);
  }

  private nextLine(): Promise<string | undefined> {
    if (this.typed.length > 0 || process.stdin.readableEnded) return Promise.resolve(this.typed.shift());
    const lines = createInterface({ input: process.stdin, terminal: false, signal: this.options.signal });
    lines.on('line', (line) => {
      this.typed.push(line);
      process.nextTick(() => lines.close());
    });
    return new Promise((resolve) => lines.once('close', () => resolve(this.typed.shift())));
  }
}

/** Shows a task of the command line's own, as the engine's are shown. */
export function runTask<T>(task: Task<T>): Promise<T> {
  const terminal = new Terminal();
  return runFor(terminal, task).finally(() => terminal.shown);
}
