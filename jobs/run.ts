/** What every program shares: patience, the dry run, and a report that holds no credential. */
import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus, isOutage } from '../kube/client';
import { messageOf, OperationError } from '../model/errors';
import type { JobRequest } from '../model/job';
import type { ReportLine } from '../model/job-report';
import { NotYet } from './http';
import type { SecretStore } from './secrets';

export interface Surroundings {
  readonly request: JobRequest;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly secrets: SecretStore;
  readonly timeoutSeconds: number;
  readonly callTimeoutMs?: number;
  /** Ends the run between two passes, so that no token is dropped on its way to a Secret. */
  readonly signal?: AbortSignal;
  readonly log: (line: ReportLine) => void;
}

/** Looks at what exists and changes what differs. It may be stopped at any point and started again. */
export type Program<Input> = (input: Input, run: Run) => Promise<void>;

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 8_000;
/** The same however little time is left, so that a single look does not mistake a slow server for a dead one. */
const CALL_TIMEOUT_MS = 20_000;

function mayPass(error: unknown): boolean {
  return error instanceof NotYet || isOutage(error) || hasStatus(error, 409);
}

export class Run {
  readonly request: JobRequest;
  readonly secrets: SecretStore;
  readonly callTimeoutMs: number;
  private lines: ReportLine[] = [];
  private readonly concealed = new Set<string>();
  private readonly noted = new Set<string>();
  private readonly unrevoked: Set<string>;

  constructor(private readonly surroundings: Surroundings) {
    this.request = surroundings.request;
    this.secrets = surroundings.secrets;
    this.callTimeoutMs = surroundings.callTimeoutMs ?? CALL_TIMEOUT_MS;
    this.unrevoked = new Set(this.request.reissue);
  }

  variable(name: string): string {
    const value = this.surroundings.env[name];
    if (!value)
      throw new OperationError(`${name} is empty; fill the key of the Secret or ConfigMap that it comes from`);
    return value;
  }

  /** Keeps a credential out of the report, even where a server quotes it back. */
  conceal(value: string): string {
    if (value) this.concealed.add(value);
    return value;
  }

  reissues(name: string): boolean {
    return this.unrevoked.has(name);
  }

  /** A later pass then finishes the reissue as a plain run would, and does not revoke the new credential too. */
  revoked(name: string): void {
    if (!this.request.dryRun) this.unrevoked.delete(name);
  }

  /** Every write goes through here. A dry run reports it and gives undefined. */
  async change<T>(description: string, write: () => Promise<T>): Promise<T | undefined> {
    const result = this.request.dryRun ? undefined : await write();
    this.report('change', description);
    return result;
  }

  /** Repeats a step that is safe to repeat, where starting the program over would lose something. */
  async insist(step: () => Promise<unknown>): Promise<unknown> {
    for (let pause = FIRST_PAUSE_MS; ; pause *= 2) {
      try {
        return await step();
      } catch (error) {
        if (!mayPass(error) || pause > LONGEST_PAUSE_MS) throw error;
        await sleep(pause);
      }
    }
  }

  /** After an `error` the program goes on with what else it can do, and the Job fails. */
  report(kind: ReportLine['kind'], message: string): void {
    if (kind === 'note') {
      if (this.noted.has(message)) return;
      this.noted.add(message);
    }
    const line = { kind, text: this.withoutCredentials(message) };
    this.lines.push(line);
    this.surroundings.log(line);
  }

  /** Starts the program over until it gets through, meets a refusal, or runs out of time. */
  async converge<Input>(program: Program<Input>, input: Input): Promise<ReportLine[]> {
    const deadline = Date.now() + this.surroundings.timeoutSeconds * 1000;
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      // The next pass finds errors and drift again, but not what was written, nor what was noted about that.
      this.lines = this.lines.filter(({ kind }) => kind === 'note' || (kind === 'change' && !this.request.dryRun));
      const written = this.written();
      try {
        await program(input, this);
        return this.lines;
      } catch (error) {
        if (this.written() > written) pause = FIRST_PAUSE_MS;
        if (!mayPass(error) || Date.now() + pause > deadline) {
          const causes = mayPass(error) ? messageOf(error).split('\n') : [messageOf(error)];
          for (const cause of causes) this.report(mayPass(error) ? 'stuck' : 'error', cause);
          return this.lines;
        }
        this.surroundings.log({ kind: 'note', text: this.withoutCredentials(`trying again: ${messageOf(error)}`) });
        await sleep(pause, undefined, { signal: this.surroundings.signal });
      }
    }
  }

  private written(): number {
    return this.request.dryRun ? 0 : this.lines.filter(({ kind }) => kind === 'change').length;
  }

  private withoutCredentials(message: string): string {
    return [...this.concealed].reduce((text, value) => text.replaceAll(value, '<concealed>'), message);
  }
}
