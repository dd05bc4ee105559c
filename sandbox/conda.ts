/** Installs conda-forge packages into the user's cache. */
import { execFile } from 'node:child_process';
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { messageOf, OperationError } from '../model/errors';
import { textAt } from '../model/json';

type Packages = Readonly<Record<string, string>>;

export const INSTALLERS = ['micromamba', 'mamba', 'conda'];

/** Written last: a prefix without it was left by an interrupted install. */
const COMPLETE = '.complete';
const ROUNDS_IN_SILENCE = 2;

export function cacheFolder(...segments: string[]): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'cdktf-underlay', 'tools-v1', ...segments);
}

export function pathFolders(): string[] {
  return (process.env.PATH ?? '').split(delimiter).filter(Boolean);
}

export function findProgram(name: string): string | undefined {
  return pathFolders()
    .map((folder) => join(folder, name))
    .find((file) => {
      try {
        accessSync(file, constants.X_OK);
        return statSync(file).isFile();
      } catch {
        return false;
      }
    });
}

export function specsOf(packages: Packages): string[] {
  return Object.entries(packages).map(([name, version]) => `${name}=${version}`);
}

function prefixOf(packages: Packages): string {
  return cacheFolder(Object.entries(packages).flat().join('-').replaceAll('terraform-provider-', ''));
}

export function installedPrefix(packages: Packages): string | undefined {
  const prefix = prefixOf(packages);
  return existsSync(join(prefix, COMPLETE)) ? prefix : undefined;
}

export async function install(packages: Packages): Promise<string> {
  const prefix = prefixOf(packages);
  const specs = specsOf(packages);
  const unlock = await lock(`${prefix}.lock`);
  try {
    if (installedPrefix(packages)) return prefix;
    const installer = INSTALLERS.find(findProgram) ?? 'micromamba';
    process.stderr.write(`Installing ${specs.join(' ')} from conda-forge with ${installer}\n`);
    rmSync(prefix, { recursive: true, force: true });
    const channel = ['--override-channels', '-c', 'conda-forge'];
    const args = ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...specs];
    await promisify(execFile)(installer, args, { env: process.env, maxBuffer: Infinity }).catch((error: unknown) => {
      throw new OperationError(`could not install ${specs.join(' ')}: ${messageOf(error).trim()}`);
    });
    writeFileSync(join(prefix, COMPLETE), '');
    return prefix;
  } finally {
    unlock();
  }
}

/** The lock is a link whose target is its holder's process id: one atomic step both takes it and signs it. */
async function lock(file: string): Promise<() => void> {
  mkdirSync(dirname(file), { recursive: true });
  const release = (): void => rmSync(file, { force: true });
  for (let round = 0; ; round++) {
    try {
      symlinkSync(String(process.pid), file);
      return release;
    } catch (error) {
      if (textAt(error, 'code') !== 'EEXIST') throw error;
    }
    try {
      const holder = readlinkSync(file);
      // After a reboot, the id may be that of any program.
      if (round === ROUNDS_IN_SILENCE) {
        process.stderr.write(
          `Waiting for process ${holder} to install a tool; if it is not doing so, remove ${file}\n`,
        );
      }
      process.kill(Number(holder), 0);
    } catch (error) {
      if (textAt(error, 'code') === 'ESRCH') release();
    }
    await sleep(250 + Math.random() * 250);
  }
}
