import { Command, InvalidArgumentError, Option } from 'commander';
import { type HandoverResult, readOwnership } from '../../engine/handover';
import { formatRecord, formatResult } from '../../engine/handover/format';
import { readReceipt } from '../../engine/handover/receipt';
import { handOverRoutes, rollBackRoutes } from '../../engine/handover/routes';
import { combinePlugins } from '../../engine/plugin';
import { connect } from '../../kube/kubeconfig';
import { RECORD_VERSION } from '../../model/handover';
import {
  AGYN_PLUGIN,
  agynApp,
  deliveryOf,
  type Environment,
  HANDOVER,
  loadEnvironment,
  ROUTES_RELEASES,
} from '../agyn';
import { helm } from '../helm';
import { configOption, type ConfigOptions, formatOption } from '../options';
import { say } from '../output';
import { Terminal } from '../terminal';

interface Flags extends ConfigOptions {
  readonly dryRun?: boolean;
  readonly checkout?: string;
  readonly receipt?: string;
  readonly recover?: string;
  readonly rollback?: 'previous' | 'terraform';
  readonly status?: boolean;
  readonly timeout?: number;
  readonly format: 'text' | 'json';
}

function operate(environment: Environment, flags: Flags): Promise<HandoverResult> {
  const { dryRun, checkout, recover, rollback, timeout = environment.timeoutSeconds } = flags;
  const host = { io: new Terminal(), plugin: combinePlugins([AGYN_PLUGIN]), helm };
  const [app, original] = [agynApp(environment), agynApp({ ...environment, gitops: undefined })];
  const routes = { ...HANDOVER, app, original, releases: ROUTES_RELEASES };
  const options = { dryRun, timeoutSeconds: timeout, report: say };
  if (rollback) return rollBackRoutes(host, routes, { ...options, to: rollback });
  const delivery = deliveryOf(environment);
  const receipt = flags.receipt === undefined ? undefined : readReceipt(flags.receipt);
  return handOverRoutes(host, routes, { ...options, ...delivery, checkout, receipt, recover });
}

function seconds(value: string): number {
  if (/^[1-9]\d{0,5}$/.test(value)) return Number(value);
  throw new InvalidArgumentError('expected a whole number of seconds');
}

const FORWARD = ['checkout', 'receipt', 'recover'];

export const command = new Command('handover')
  .description('give the Gateways and routes to Argo CD, at the commit that gitops names, without recreating one')
  .addOption(configOption())
  .option('--dry-run', 'make every check and show the steps, but write nothing')
  .option('--checkout <dir>', 'refuse unless this working copy is at the commit')
  .option('--receipt <file>', 'refuse unless this build receipt is from the commit')
  .option('--recover <id>', 'after a reset: let Argo CD create lost routes anew, under this operation id')
  .addOption(
    new Option('--rollback [to]', 'go back one revision, or to Terraform')
      .choices(['previous', 'terraform'])
      .preset('previous')
      .conflicts(FORWARD),
  )
  .addOption(new Option('--status', 'show the ownership record').conflicts([...FORWARD, 'rollback', 'dryRun']))
  .option('--timeout <seconds>', "for each wait on Argo CD (default: the file's timeoutSeconds)", seconds)
  .addOption(formatOption('text', 'json'))
  .addHelpText('after', '\nExamples:\n  underlay handover --dry-run\n  underlay handover --rollback terraform')
  .action(async (flags: Flags) => {
    const environment = loadEnvironment(flags.config);
    const print = (value: object, text: string): void =>
      console.log(
        flags.format === 'json' ? JSON.stringify({ version: Number(RECORD_VERSION), ...value }, null, 2) : text,
      );
    if (flags.status) {
      const record = await readOwnership(await connect(environment.cluster), HANDOVER);
      return print(record, formatRecord(record));
    }
    const result = await operate(environment, flags);
    print(result, formatResult(result, environment.gitops?.revision));
  });
