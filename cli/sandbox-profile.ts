/** Hands the Agyn profile to the sandbox, which imports none. */
import { lockFileOf } from '../gate/charts/lock';
import { CONTRACTS } from '../profiles/agyn/contracts';
import { platformOf } from '../profiles/agyn/platform';
import { supervise } from '../sandbox/supervisor';

export function superviseSandbox(file: string): Promise<void> {
  return supervise(file, {
    contracts: CONTRACTS,
    lockFileOf,
    versionsFor: (environment) => platformOf(environment).releases.map(({ chart }) => chart.version),
  });
}
