/** Runs the deployed Jobs again. It needs no synthesis: each Job in the cluster is the pattern for its own rerun. */
import type { KubeClient } from '../../kube/client';
import { rerunJob, templateOf, waitFor } from '../../kube/wait';
import { InputError, OperationError } from '../../model/errors';
import { hasCondition } from '../../model/health';
import {
  JOB,
  JOB_LABEL,
  type JobRequest,
  REISSUES_ANNOTATION,
  REQUEST_VARIABLE,
  STAGE_ANNOTATION,
  TEMPORARY_LABEL,
  TIMEOUT_VARIABLE,
} from '../../model/job';
import { isFailure, type JobReport } from '../../model/job-report';
import { type JsonObject, objectAt, objectsAt, textsAt } from '../../model/json';
import { type KubeObject, qualified, titleOf } from '../../model/objects';
import { suggestion } from '../../model/text';
import { runTemporaryJob, uniqueName } from './temporary-job';

export interface ReconcileOptions extends JobRequest {
  readonly timeoutSeconds: number;
  readonly signal: AbortSignal;
  readonly progress: (line: string) => void;
}

export interface Reconciled extends JobReport {
  /** `namespace/name`, without the content hash. */
  readonly job: string;
}

const baseName = (job: KubeObject): string => job.metadata.labels?.[JOB_LABEL] ?? job.metadata.name;
const stageOf = (job: KubeObject): number => Number(job.metadata.annotations?.[STAGE_ANNOTATION] ?? 0);
const reissuesOf = (job: KubeObject): string[] =>
  textsAt(JSON.parse(job.metadata.annotations?.[REISSUES_ANNOTATION] ?? '[]'));

/** Two runs at once could each look, find nothing, and create. */
async function refuseWhileRunning(kube: KubeClient, deployed: readonly KubeObject[]): Promise<void> {
  const accounts = new Set(deployed.map(baseName));
  const reruns = (await kube.list(JOB, { labelSelector: TEMPORARY_LABEL })).filter((job) =>
    accounts.has(String(objectAt(job, 'spec', 'template', 'spec').serviceAccountName)),
  );
  const running = [...deployed, ...reruns].find(
    (job) => !hasCondition(job, 'Complete') && !hasCondition(job, 'Failed'),
  );
  if (running) throw new OperationError(`${titleOf(running)} is still running; wait for it to finish`);
}

function templateWith(job: KubeObject, variables: Readonly<Record<string, string>>): JsonObject {
  const template = templateOf(job);
  const containers = objectsAt(template, 'spec', 'containers').map((container) => ({
    ...container,
    env: [
      ...objectsAt(container, 'env').filter(({ name }) => !Object.hasOwn(variables, String(name))),
      ...Object.entries(variables).map(([name, value]) => ({ name, value })),
    ],
  }));
  return { ...template, spec: { ...objectAt(template, 'spec'), containers } };
}

/** Yields each Job's report as it ends. A failure does not stop the later Jobs, which may not depend on it. */
export async function* reconcile(kube: KubeClient, options: ReconcileOptions): AsyncGenerator<Reconciled> {
  const { dryRun, prune, reissue = [], timeoutSeconds, signal } = options;
  const jobs = (await kube.list(JOB, { labelSelector: JOB_LABEL })).sort((a, b) => stageOf(a) - stageOf(b));
  if (jobs.length === 0) throw new OperationError('the cluster has none of our Jobs; run "underlay apply" first');
  const known = jobs.flatMap(reissuesOf);
  for (const name of reissue) {
    if (!known.includes(name)) throw new InputError(`--reissue: no Job issues "${name}"; ${suggestion(name, known)}`);
  }
  if (!dryRun) await refuseWhileRunning(kube, jobs);

  for (const job of jobs) {
    const { namespace } = job.metadata;
    const title = qualified({ namespace, name: baseName(job) });
    options.progress(`running ${title}`);
    const request: JobRequest = { dryRun, prune, reissue: reissue.filter((name) => reissuesOf(job).includes(name)) };
    const template = templateWith(job, {
      [REQUEST_VARIABLE]: JSON.stringify(request),
      [TIMEOUT_VARIABLE]: String(timeoutSeconds),
    });
    const name = uniqueName(`${baseName(job)}-run`);
    const report = await runTemporaryJob(kube, { name, namespace, template, seconds: timeoutSeconds, signal });
    yield { job: title, ...report };

    // Otherwise `verify` would go on reporting a failure that is mended.
    if (!dryRun && hasCondition(job, 'Failed') && !report.lines.some(isFailure)) {
      await rerunJob(kube, job);
      await waitFor(kube, [{ ...JOB, namespace, name: job.metadata.name }], { timeoutSeconds: timeoutSeconds + 60 });
    }
  }
}
