/** The apps among the gate's inputs: that of `--app` or `-c`, and the environment files that are named as paths. */
import { resolve } from 'node:path';
import type { Assembly } from '../engine/assembly';
import { chartStore, expandCharts } from '../engine/gate';
import { type AppInputs, inputsOf } from '../engine/gate-inputs';
import { readApp } from '../engine/synthesize';
import type { PathContents } from '../gate/readers/paths';
import { combine, type Reading } from '../gate/readers/reading';
import { AGYN_PLUGIN, agynApp, loadEnvironment } from './agyn';
import { loadApp } from './app';
import type { InputOptions } from './gate-options';
import { installedHelm } from './helm';

/** Adds what the releases yield, with the charts held to these apps' lock files. */
export function expandFor(reading: Reading, assemblies: readonly Assembly[] = []): Promise<Reading> {
  return expandCharts(reading, AGYN_PLUGIN.contracts ?? [], chartStore(installedHelm, ...assemblies));
}

export async function readApps(
  { clusters, environments }: PathContents,
  { app, config = [], live, cluster }: InputOptions,
): Promise<AppInputs> {
  const distinct = (all: readonly string[]): string[] => [
    ...new Map(all.map((file) => [resolve(file), file])).values(),
  ];
  const configs = config.length > 0 || (app === undefined && environments.length > 0) ? distinct(config) : [undefined];
  const flagged: Assembly[] = [];
  for (const file of configs) flagged.push((await loadApp({ app, config: file })).assembly);
  const others = distinct(environments).filter((file) => !config.some((one) => resolve(one) === resolve(file)));
  const named = await Promise.all(others.map((file) => readApp(agynApp(loadEnvironment(file)))));
  return inputsOf({ flagged, named }, combine(clusters.map(({ reading }) => reading)), { live, cluster });
}
