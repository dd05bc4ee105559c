/** A lock between the processes of one machine. It is a folder, which its holder touches every second. */
import { mkdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { textAt } from '../model/json';
import { retry } from './poll';

/** A lock that nobody has touched for this long was left by a process that died. */
const STALE_MS = 15_000;

export type Unlock = () => Promise<void>;

export interface LockOptions {
  /** Called once, when another process turns out to hold the lock. It may throw, to give up instead of waiting. */
  readonly onHeld: () => void;
}

/** Takes the lock at this path, waiting for a live holder to finish and for a dead holder's lock to go stale. */
export async function lock(path: string, { onHeld }: LockOptions): Promise<Unlock> {
  const { default: lockfile } = await import('proper-lockfile');
  mkdirSync(dirname(path), { recursive: true });
  const touches = new Set<number>();
  const isRetryable = (error: unknown): boolean => {
    if (textAt(error, 'code') !== 'ELOCKED') return false;
    // A second time stamp shows that the holder is alive.
    const touched = statSync(path, { throwIfNoEntry: false })?.mtimeMs;
    if (touched !== undefined && !touches.has(touched) && touches.add(touched).size === 2) onHeld();
    return true;
  };
  // A holder that was suspended until its lock went stale should finish its work, not crash in the middle of a write.
  const options = { lockfilePath: path, realpath: false, stale: STALE_MS, update: 1000, onCompromised: () => {} };
  const release = await retry(() => lockfile.lock(path, options), {
    timeoutSeconds: Infinity,
    maxIntervalMs: 300,
    isRetryable,
  });
  return () => release().catch(() => undefined);
}
