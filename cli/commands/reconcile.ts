import { formatReconciled, reconcileApp, type Reconciled } from '../../engine/reconcile';
import type { JobRequest } from '../../model/job';
import { isFailure } from '../../model/job-report';
import { resolveApp } from '../app';
import { interruptibly } from '../interrupt';
import { appCommand, type AppOptions, collect, formatOption, timeoutOption } from '../options';
import { say } from '../output';
import { Terminal } from '../terminal';

interface Flags extends AppOptions, JobRequest {
  readonly timeout: number;
  readonly format: 'text' | 'json';
}

const DESCRIPTION = "run the app's deployed Jobs again, to repair drift or replace a token";

export const command = appCommand('reconcile', DESCRIPTION, '--dry-run', '--reissue edge-router-1')
  .option('--dry-run', 'report what differs, and change nothing')
  .option('--prune', 'delete Ziti entities that we made and no longer declare')
  .option(
    '--reissue <name>',
    'revoke the credential of a router, identity, app or runner, and issue a new one',
    collect,
  )
  .addOption(timeoutOption('how long each Job waits for its server').default(120))
  .addOption(formatOption('text', 'json'))
  .action(async ({ dryRun, prune, reissue, timeout, format, ...flags }: Flags) => {
    const { source } = resolveApp(flags);
    const ended = (result: Reconciled): void => {
      if (format === 'text') console.log(formatReconciled(result, dryRun));
    };
    const options = { dryRun, prune, reissue, timeoutSeconds: timeout, progress: say, ended };
    const jobs = await interruptibly((signal) => reconcileApp(source, new Terminal(), { ...options, signal }));
    if (format === 'json') console.log(JSON.stringify({ dryRun: dryRun ?? false, jobs }, null, 2));
    if (jobs.some(({ lines }) => lines.some(isFailure))) process.exitCode = 1;
  });
