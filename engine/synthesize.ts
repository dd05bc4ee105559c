/** Running an app, as the CDKTF command line would. */
import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { lock } from '../io/lock';
import { run } from '../io/process';
import { INSPECTION_CONTEXT } from '../model/data-loss';
import { InputError } from '../model/errors';
import { type JsonObject, listAt, objectAt, textAt } from '../model/json';
import { type Assembly, MANIFEST, readAssembly, readJsonFile } from './assembly';

/** An app that has been synthesized already. */
export interface DirectorySource {
  /** The folder that holds `manifest.json`, such as `cdktf.out`. */
  readonly directory: string;
}

/** An app that is a program of its own. It gets the `context` and `output` of the `cdktf.json` in its folder. */
export interface CommandSource {
  /** A shell command, like the `app` of `cdktf.json`. */
  readonly command: string;
  /** @default - the current folder */
  readonly cwd?: string;
  /** Added to this process's environment variables. */
  readonly env?: Readonly<Record<string, string>>;
}

/** An app that runs in this process. */
export interface BuildSource {
  /**
   * Creates an `App` with this `outdir` and calls its `synth`. It is called once for each operation. An `App` that is
   * also given the `context` synthesizes sooner for an operation that runs no Terraform.
   */
  readonly build: (outdir: string, context: JsonObject) => unknown;
  /** @default 'cdktf.out' */
  readonly outdir?: string;
}

/** Where an app's stacks come from: a synthesized folder, a command, or a function. */
export type AppSource = DirectorySource | CommandSource | BuildSource;

/** The content of `cdktf.json` in this folder; empty where there is none. */
export function projectIn(folder: string): JsonObject {
  const file = join(folder, 'cdktf.json');
  return existsSync(file) ? readJsonFile(file, 'correct it, or pass --app') : {};
}

function rootOf(source: AppSource): string {
  if ('directory' in source) return dirname(resolve(source.directory));
  return resolve(('command' in source && source.cwd) || '.');
}

/** Where the app's output is, or is to be written. */
export function outdirOf(source: AppSource): string {
  if ('directory' in source) return resolve(source.directory);
  if ('build' in source) return resolve(source.outdir ?? 'cdktf.out');
  const root = rootOf(source);
  const named = source.env?.CDKTF_OUTPUT ?? process.env.CDKTF_OUTPUT;
  return resolve(root, named || (textAt(projectIn(root), 'output') ?? 'cdktf.out'));
}

/** The context decides logical ids and the paths of modules, so it must be the same as under `cdktf deploy`. */
function contextOf(project: JsonObject): JsonObject {
  const isRelative = (module: unknown): boolean => /^\.\.?\//.test(textAt(module, 'source') ?? String(module));
  const context = project.context ?? JSON.parse(process.env.CDKTF_CONTEXT_JSON || '{}');
  return { ...objectAt(context), cdktfRelativeModules: listAt(project, 'terraformModules').filter(isRelative) };
}

async function runCommand({ command, env }: CommandSource, root: string, outdir: string): Promise<void> {
  const { status, signal, stdout, stderr } = await run('/bin/sh', ['-c', command], {
    cwd: root,
    env: {
      ...env,
      CDKTF_OUTDIR: outdir,
      CDKTF_CONTEXT_JSON: JSON.stringify(contextOf(projectIn(root))),
      SYNTH_HCL_OUTPUT: 'false',
    },
  });
  if (status === 0) return;
  const said = `${stdout.toString()}${stderr}`.trim().replace(/^/gm, '  ');
  throw new InputError(`the app "${command}" ended with ${signal ?? `status ${status}`}:\n${said}`.trimEnd());
}

/** Runs the app, unless it is a folder, and reads its output. */
export async function synthesize(source: AppSource, to?: string, context: JsonObject = {}): Promise<Assembly> {
  const root = rootOf(source);
  if ('directory' in source) return readAssembly(outdirOf(source), root);
  const outdir = resolve(to ?? outdirOf(source));
  mkdirSync(outdir, { recursive: true });
  // An app that writes somewhere else must not pass an earlier run's output off as its own.
  rmSync(join(outdir, MANIFEST), { force: true });
  await ('build' in source ? source.build(outdir, context) : runCommand(source, root, outdir));
  if (existsSync(join(outdir, MANIFEST))) return readAssembly(outdir, root);
  throw new InputError(
    `the app wrote no ${MANIFEST} to ${outdir}. It must call app.synth(); if it sets its own outdir, ` +
      'name that folder as "output" in cdktf.json',
  );
}

/** One run at a time may use an output folder, since each rewrites the stacks that the other's Terraform reads. */
export const lockPathOf = (outdir: string): string => join(outdir, 'underlay.lock');

/** The app's stacks, for work that runs no Terraform in them. `onWait` is called if another run is in the way. */
export async function readApp(source: AppSource, onWait: (message: string) => void = () => {}): Promise<Assembly> {
  if ('directory' in source) return synthesize(source);
  if ('build' in source) {
    const outdir = mkdtempSync(join(tmpdir(), 'underlay-synth-'));
    const remove = (): void => rmSync(outdir, { recursive: true, force: true });
    return synthesize(source, outdir, { [INSPECTION_CONTEXT]: true }).finally(remove);
  }
  const outdir = outdirOf(source);
  const unlock = await lock(lockPathOf(outdir), {
    onHeld: () => onWait(`Waiting for another run to finish with ${outdir}.`),
  });
  return synthesize(source, outdir).finally(unlock);
}
