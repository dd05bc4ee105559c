/** `npm start`: deploys the whole platform to a sandbox with the real `cdktf deploy`, and shows what resulted. */
import { Command, Option } from 'commander';
import { agynApp } from '../cli/agyn';
import { exitWith } from '../cli/exit';
import { type ConfigOptions, configOption } from '../cli/options';
import { say, show } from '../cli/output';
import { runTask } from '../cli/terminal';
import { synthesize } from '../engine/synthesize';
import { connect } from '../kube/kubeconfig';
import { hostAndPort } from '../model/endpoint';
import { OperationError } from '../model/errors';
import { qualified } from '../model/objects';
import { shellWord } from '../model/shell';
import { type Environment, loadEnvironment } from '../profiles/agyn/environment';
import { platformOf } from '../profiles/agyn/platform';
import { AGYN_SANDBOX } from '../profiles/agyn/sandbox';
import { AGENTS, WORKLOAD_DNS } from '../profiles/agyn/topology';
import { ARGO_CD_MODES, type ArgoCdMode } from '../sandbox/argocd/mode';
import { findSandbox } from '../sandbox/folder';
import { down, type RunningSandbox, status, up } from '../sandbox/lifecycle';
import { MissingToolsError } from '../sandbox/tools';
import { deploy } from './deploy';
import { Programs } from './programs';
import { describeParts, describeUnderlay } from './report';

interface DemoOptions extends ConfigOptions {
  readonly keep?: boolean;
  readonly argocd?: ArgoCdMode;
}

async function startSandbox(
  environment: Environment,
  { keep, argocd }: DemoOptions,
  onUp: () => void,
): Promise<RunningSandbox> {
  const warnings: string[] = [];
  const options = {
    config: environment.file,
    detach: keep,
    argoCd: argocd,
    warn: (message: string) => void warnings.push(message),
  };
  try {
    return await runTask({
      stack: 'sandbox',
      activity: 'starting',
      run: (progress) => up(AGYN_SANDBOX, { ...options, progress }).finally(onUp),
      outcome: () => 'up',
    });
  } catch (error) {
    if (!(error instanceof MissingToolsError)) throw error;
    // Without the tools there is still something to look at.
    const { stacks } = await synthesize(agynApp(environment), 'cdktf.out');
    console.log(`Synthesized ${stacks.map(({ name }) => name).join(', ')} into cdktf.out/stacks.`);
    throw new OperationError(`nothing was deployed: ${error.message}`);
  } finally {
    for (const warning of warnings) console.error(`warning: ${warning}`);
  }
}

async function demonstrate({ env, argoCd }: RunningSandbox, signal: AbortSignal): Promise<void> {
  const programs = new Programs(env, signal);
  const environment = loadEnvironment(env.UNDERLAY_CONFIG);
  const platform = platformOf(environment);
  const underlay = async (...args: string[]): Promise<void> => {
    console.log(`\n$ underlay ${args.join(' ')}`);
    const run = (): Promise<string> => programs.underlay(args);
    show(await runTask({ stack: args[0] ?? '', activity: 'running', run, outcome: () => 'done' }));
  };

  await underlay('check');
  console.log();
  const { stacks } = await synthesize(agynApp(environment), env.CDKTF_OUTPUT);
  for (const { name } of stacks) await deploy(name, programs);
  for (const block of await describeUnderlay(await connect(environment.cluster), platform)) show(`\n${block}`);
  if (platform.has('k8s-runner')) {
    const labels = Object.entries(AGENTS.labels).map((label) => label.join('='));
    const [from, to] = [`${AGENTS.namespace}/${labels.join(',')}`, hostAndPort(platform.ziti.client.advertised)];
    await underlay('trace', '--live', '--from', from, '--to', to, '--resolver', qualified(WORKLOAD_DNS.service));
  }
  await underlay('verify');
  show(`\n${describeParts(argoCd)}`);
}

function howToLookAround({ config }: DemoOptions): string {
  const underlay = 'node dist/cli/main.js';
  return `
The sandbox is still up. To look around, and then stop it:
  eval "$(${underlay} sandbox up${config ? ` -c ${shellWord(config)}` : ''})"
  kubectl get applications --namespace argocd
  ${underlay} status
  ${underlay} plan
  ${underlay} sandbox down`;
}

async function main(options: DemoOptions): Promise<void> {
  const environment = loadEnvironment(options.config);
  platformOf(environment);
  const query = { config: environment.file };
  const isUp = async (): Promise<boolean> => (await status(findSandbox(query))).state === 'up';
  const wasUp = await isUp();
  if (!wasUp && !options.keep)
    say('This takes a few minutes, and then cleans up. To look around, run "npm start -- --keep".');

  const interruption = new AbortController();
  // Until the sandbox is up, Ctrl-C ends this process, and the sandbox with it.
  const sandbox = await startSandbox(environment, options, () => {
    for (const signal of ['SIGINT', 'SIGTERM']) {
      process.on(signal, () => interruption.abort(new OperationError('interrupted')));
    }
  });
  try {
    await demonstrate(sandbox, interruption.signal);
  } finally {
    if (!wasUp && (!options.keep || interruption.signal.aborted)) await down(query);
    else if (await isUp()) console.error(howToLookAround(options));
  }
}

new Command('npm start --')
  .description('Deploy the platform to a sandbox, show what resulted, and clean up.')
  .addOption(configOption())
  .addOption(new Option('--argocd <mode>', 'which Argo CD to run (default: real)').choices(ARGO_CD_MODES))
  .option('--keep', 'leave the sandbox running')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .action(main)
  .parseAsync()
  .catch(exitWith);
