import { planMarkdown } from '../../engine/report/markdown';
import type { Summary } from '../../engine/report/summary';
import { planText } from '../../engine/report/text';
import { hasErrors } from '../../gate/reports';
import { pathBelow } from '../../io/paths';
import { engineCommand, type EngineFlags, runEngine } from '../engine';
import { flowsOption, repeated } from '../gate-options';
import { commandLine, formatOption, withFolder } from '../options';
import { say, show } from '../output';

const FORMATS = {
  text: planText,
  json: (summary: Summary) => JSON.stringify(summary, null, 2),
  markdown: planMarkdown,
};

interface Flags extends EngineFlags {
  readonly out?: string;
  readonly format: keyof typeof FORMATS;
  readonly detailedExitcode?: boolean;
}

const DESCRIPTION = 'plan every stack, run the gate on the result, and save the plans';

export const command = engineCommand('plan', DESCRIPTION, '--out plans', '--app "node dist/main.js" --stack ledger')
  .argument('[folder]', 'a synthesized folder, in place of --app')
  .option('--out <dir>', 'where to save the plans and reports (default: "plan" in the working folder)')
  .addOption(flowsOption())
  .option('--waivers <file>', 'a file of waivers', repeated)
  .addOption(formatOption('text', 'json', 'markdown'))
  .option('--detailed-exitcode', 'exit with 2 if any stack is changed or deferred, as Terraform does')
  .action(async (folder: string | undefined, flags: Flags) => {
    const review = await runEngine(withFolder(folder, flags), (underlay, app, options) =>
      underlay.plan(app, { ...options, out: flags.out }),
    );
    const { version, environment, clusters, stacks, flows, connections, newHosts, findings } = review;
    const summary = { version, environment, clusters, stacks, flows, connections, newHosts, findings };
    (flags.format === 'text' ? show : console.log)(FORMATS[flags.format](summary));
    const saved = flags.out ?? pathBelow(review.directory) ?? review.directory;
    say(`\nThe plans are saved in ${saved}.`);
    if (!hasErrors(findings) && stacks.some(({ status }) => status === 'changed')) {
      const isStaged = stacks.some(({ status }) => status === 'deferred');
      const next = commandLine(isStaged ? ['apply'] : ['apply', saved], withFolder(folder, flags));
      say(`${isStaged ? 'To apply the deferred stacks too, each after the one before' : 'To apply them'}:\n  ${next}`);
    }
    if (hasErrors(findings)) process.exitCode = 1;
    else if (flags.detailedExitcode && stacks.some(({ status }) => status !== 'unchanged')) process.exitCode = 2;
  });
