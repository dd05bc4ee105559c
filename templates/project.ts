/** The files of a new project, which are written into the current folder. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, extname, join, relative } from 'node:path';
import { packagePath } from '../model/package';
import { githubWorkflow } from './github-workflow';
import { gitlabPipeline } from './gitlab-pipeline';
import type { Deployment } from './pipeline';

export const DEFAULT_CONFIG = 'underlay.yaml';

export const CI_SYSTEMS = ['github', 'gitlab'] as const;
export type CiSystem = (typeof CI_SYSTEMS)[number];

export interface ProjectFile {
  readonly path: string;
  readonly content: string;
}

/** A file of this package as seen from `folder`: through `node_modules` where it is installed there. */
export function pathFrom(folder: string, file: string): string {
  const installed = join('node_modules', 'cdktf-underlay', file);
  return relative(folder, existsSync(installed) ? installed : packagePath(file));
}

/** Without a project id, the CDKTF CLI rewrites this file to add one. */
export function cdktfJson(app: string, projectId: string): ProjectFile {
  const settings = { language: 'typescript', app, projectId, sendCrashReports: false };
  return { path: 'cdktf.json', content: `${JSON.stringify(settings, null, 2)}\n` };
}

export const GITIGNORE: ProjectFile = {
  path: '.gitignore',
  content: 'node_modules/\ncdktf.out/\n.underlay/\n*.tfstate*\n',
};

/** Whether Git ignores the folder that holds state and saved plans. */
export function ignoresState(): boolean {
  return /^(\*\*\/|\/)?\.underlay\/?\s*$/m.test(readFileSync(GITIGNORE.path, 'utf8'));
}

export function pipeline(ci: CiSystem, deployment: Deployment): ProjectFile {
  if (ci === 'gitlab') return { path: '.gitlab-ci.yml', content: gitlabPipeline(deployment) };
  const { file = DEFAULT_CONFIG } = deployment;
  const stem = join(dirname(file), basename(file, extname(file))).replace(/[^\w-]+/g, '-');
  const name = stem === 'underlay' ? stem : `underlay-${stem}`;
  return { path: join('.github', 'workflows', `${name}.yml`), content: githubWorkflow(deployment) };
}

/** A file that exists is kept. */
export function create({ path, content }: ProjectFile): 'wrote' | 'kept' {
  if (existsSync(path)) return 'kept';
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { flag: 'wx' });
  return 'wrote';
}
