import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, emptyApp, medians, peakMegabytes, report, scratch, timed } from './measure.mjs';

const TARGETS = [
  { command: 'check', shape: 'teams', size: 5000, target: 6 },
  { command: 'check', shape: 'shared-db', size: 1000, target: 4 },
  { command: 'check', shape: 'replicas', size: 300, target: 4 },
  { command: 'check', shape: 'nodes', size: 200, target: 4 },
  { command: 'connections', shape: 'teams', size: 5000, target: 6 },
  { command: 'connections', shape: 'replicas', size: 50_000, target: 15 },
];

function cluster(shape, size) {
  const folder = scratch();
  timed(process.execPath, [join(import.meta.dirname, 'clusters.mjs'), shape, String(size), folder]);
  return folder;
}

function besideNetpolAnalyzer() {
  if (spawnSync('netpol-analyzer', ['--help']).error)
    return console.log('netpol-analyzer is not on PATH, so it is skipped');
  const folder = cluster('teams', 1000);
  rmSync(join(folder, 'flows.yaml'));
  const theirs = timed('netpol-analyzer', ['list', '--quiet', '--dirpath', folder]).seconds;
  const [ours] = medians([[CLI, 'connections', folder]], 3);
  report('netpol-analyzer / connections, on teams 1000', theirs, ours, 'at least 10');
}

export async function run() {
  for (const { command, shape, size, target } of TARGETS) {
    const [tenth, whole] = [size / 10, size].map((each) => [CLI, command, cluster(shape, each)]);
    const [baseline, small, large] = medians([emptyApp(), tenth, whole], 11);
    const name = `${command} of ${shape} ${size}`;
    report(`${name} / an empty CDKTF app`, large, baseline, `at most ${target}`);
    report(`${name} / of a tenth of it`, large, small, 'at most 12');
    console.log(`${name}, peak memory: ${peakMegabytes(whole)} MB (target at most 1,024)`);
  }
  besideNetpolAnalyzer();
}
