/** Which app a command works on: that of `--app`, else that of `./cdktf.json`, else Agyn. */
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Assembly, readJsonFile } from '../engine/assembly';
import type { Plugin } from '../engine/plugin';
import { type AppSource, projectIn, readApp } from '../engine/synthesize';
import { pathBelow } from '../io/paths';
import { InputError } from '../model/errors';
import { textAt } from '../model/json';
import { APP_VARIABLE, redirected } from '../sandbox/redirect/command';
import { AGYN_PLUGIN, agynApp, type Environment, loadEnvironment } from './agyn';
import { type AppOptions, isFolder } from './options';
import { say } from './output';

export interface ResolvedApp {
  readonly source: AppSource;
  /** Agyn's is there for every app, since an app of one's own may hold Agyn's stacks or use the same charts. */
  readonly plugins: readonly Plugin[];
  /** Set where the app is Agyn itself. */
  readonly environment?: Environment;
}

/** Whether the command is the one that `init` writes into `cdktf.json`, for this copy of the package or another. */
export function isOurs(command: string): boolean {
  const [, quoted, bare] = /^node (?:'([^']*)dist\/main\.js'|(\S*)dist\/main\.js)$/.exec(command.trim()) ?? [];
  const folder = quoted ?? bare;
  if (folder === undefined) return false;
  const file = join(folder, 'package.json');
  if (!existsSync(file)) return /(^|\/)cdktf-underlay\/$/.test(folder);
  return readJsonFile(file, 'correct it').name === 'cdktf-underlay';
}

/** Also says which app it took. */
export function resolveApp({ app = process.env[APP_VARIABLE] || undefined, config }: AppOptions): ResolvedApp {
  const plugins = [AGYN_PLUGIN];
  if (app?.trim() === '') throw new InputError('--app is empty; give a command or a synthesized folder');
  if (app !== undefined && isFolder(app)) {
    if (config) throw new InputError(`${app} is synthesized already, so -c cannot change it; leave one of them out`);
    say(`App: the synthesized folder ${app}`);
    return { source: redirected({ directory: app }), plugins };
  }
  const command = app ?? textAt(projectIn('.'), 'app');
  if (command !== undefined && !isOurs(command)) {
    if (config && !existsSync(config)) throw new InputError(`${config}: no such file`);
    say(`App: "${command}"${app === undefined ? ', from cdktf.json' : ''}`);
    return { source: redirected({ command, env: config ? { UNDERLAY_CONFIG: resolve(config) } : {} }), plugins };
  }
  const environment = loadEnvironment(config);
  const source = agynApp(environment);
  say(`App: Agyn, from ${config ?? pathBelow(environment.file) ?? environment.file}`);
  return { source, plugins, environment };
}

/** The app's stacks, for a command that runs no Terraform. */
export async function loadApp(options: AppOptions): Promise<ResolvedApp & { readonly assembly: Assembly }> {
  const app = resolveApp(options);
  return { ...app, assembly: await readApp(app.source, say) };
}
