import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type Server } from 'node:net';
import { numberAt } from '../model/json';

export const LOOPBACK = '127.0.0.1';

/** Listens on a free loopback port, and gives that port. */
export async function listen(server: Server): Promise<number> {
  await once(server.listen(0, LOOPBACK), 'listening');
  return numberAt(server.address(), 'port') ?? 0;
}

/** A port that was free a moment ago. A program that cannot be handed a socket may still lose the race for it. */
export async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), 'close');
  return port;
}

/** The shell becomes the program, after forking a watcher that kills it once our end of its input closes. */
const TETHER = 'exec 9<&0; (read -r _ <&9; kill -9 $$) >/dev/null 2>&1 3>&- & exec "$@" </dev/null 9<&-';

/** Starts a program that cannot outlive this process, even if this process is killed outright. */
export function spawnTethered(
  program: string,
  args: readonly string[],
  { outputs, ...options }: Pick<SpawnOptions, 'cwd' | 'env'> & { readonly outputs: readonly (number | 'pipe')[] },
): ChildProcess {
  return spawn('/bin/sh', ['-c', TETHER, 'sh', program, ...args], { ...options, stdio: ['pipe', ...outputs] });
}

/** Nothing in a sandbox is worth a graceful shutdown, which takes the API server a minute while watches are open. */
export async function kill(child: ChildProcess): Promise<void> {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill('SIGKILL');
  await once(child, 'exit');
}
