/**
 * Stops any plan that would delete data, however Terraform is run.
 *
 * `prevent_destroy` cannot do this: it goes away with the resource that it protects, and it blocks `destroy`. So the
 * guard compares the configuration with what was last deployed. Local state is read at synthesis. Remote state cannot
 * be, so such a stack keeps a record in its cluster. The refusal is a precondition, which `destroy` does not enforce,
 * on a resource that has no instance unless it fails.
 */
import { resolve } from 'node:path';
import { App, Manifest, type TerraformStack } from 'cdktf';
import { ALLOW_DATA_LOSS_VARIABLE, INSPECTION_CONTEXT } from '../../model/data-loss';
import { shortHash } from '../../model/hash';
import { at, type JsonObject, objectAt, objectsAt, textAt } from '../../model/json';
import { literal, quoted } from '../encode';
import { entriesInState, type Entry, inventoryOf } from './inventory';

/** The context key for the namespace of the record. `false` turns the record off. */
const RECORD_NAMESPACE = 'cdktf-underlay:dataRecordNamespace';
const VARIABLE = ALLOW_DATA_LOSS_VARIABLE.replace('TF_VAR_', '');
const GUARD = 'terraform_data.underlay-data-guard';
const RECORD = 'kubernetes_config_map_v1.underlay-data-record';

/** The settings that say where a remote state is, as against how one machine logs in there. */
const STATE_LOCATION = [
  ...['bucket', 'key', 'prefix', 'path', 'address', 'container_name', 'storage_account_name', 'schema_name'],
  ...['namespace', 'secret_suffix', 'organization', 'workspaces'],
];

/** For each provider, a setting and a value of it that changes nothing. */
const SPARE_SETTINGS = { helm: ['debug', 'false'], kubernetes: ['ignore_labels', '[]'] } as const;

/** Any other workspace has another state, of which synthesis knows nothing. */
const IN_DEFAULT_WORKSPACE = 'terraform.workspace == "default"';

const asJson = (value: unknown): string => `jsondecode(${quoted(JSON.stringify(value))})`;

/** `losses` is an expression for the list of entries that the plan would delete. */
function refuse(stack: TerraformStack, losses: string): void {
  const allowed = `[for name in split(",", var.${VARIABLE}) : trimspace(name)]`;
  const each = (value: string): string => `distinct([for entry in local.underlay_data_losses : ${value}])`;
  const names = `\${join(",", ${each('entry.name')})}`;
  const message = [
    `Refused: this would lose data. Nothing was changed in the stack ${literal(stack.node.id)}.`,
    `\${join("\\n", ${each('"  ${entry.loss}"')})}`,
    'If you only renamed a construct, give it back its id or move its resources with moveFromId.',
    'To delete the data on purpose, run the same command again with:',
    `  ${ALLOW_DATA_LOSS_VARIABLE}=${names}`,
  ];
  stack.addOverride(`variable.${VARIABLE}`, {
    type: 'string',
    default: '',
    description: 'The names of what this deploy may delete although it holds data, separated by commas.',
  });
  stack.addOverride(
    'locals.underlay_data_losses',
    `\${[for entry in ${losses} : entry if length(setintersection(${allowed}, ["*", entry.name])) == 0]}`,
  );
  const isClear = 'length(local.underlay_data_losses) == 0';
  stack.addOverride(`resource.${GUARD}`, {
    count: `\${${isClear} ? 0 : 1}`,
    lifecycle: { precondition: [{ condition: `\${${isClear}}`, error_message: message.join('\n') }] },
  });
}

/**
 * Terraform prints the rest of a failed plan before the error, and after long output the CDKTF CLI loses the end. A
 * provider that refers to the guard plans nothing once the guard has failed. The setting stays null in any plan that
 * can be applied.
 */
function holdBack(stack: TerraformStack, type: keyof typeof SPARE_SETTINGS): void {
  const [setting, value] = SPARE_SETTINGS[type];
  for (const provider of stack.allProviders().filter((one) => one.terraformResourceType === type)) {
    if (at(provider.toTerraform(), 'provider', type, 0, setting) !== undefined) continue;
    provider.addOverride(setting, `\${length(${GUARD}) > 0 ? ${value} : null}`);
  }
}

function guardLocalState(stack: TerraformStack, config: JsonObject, path: string): void {
  const deployed = entriesInState(resolve(App.of(stack).outdir, Manifest.stacksFolder, stack.node.id, path));
  if (deployed.length === 0) return;
  const { kept, exempt } = inventoryOf(stack, config);
  const safe = new Set([...kept, ...exempt]);
  const isLost = ({ address, identity }: Entry): boolean => !safe.has(address) && !safe.has(`${address} ${identity}`);
  const losses = deployed.filter(isLost);
  if (losses.length === 0) return;
  refuse(stack, `[for entry in ${asJson(losses)} : entry if ${IN_DEFAULT_WORKSPACE}]`);
  holdBack(stack, 'helm');
  holdBack(stack, 'kubernetes');
}

function guardRemoteState(stack: TerraformStack, config: JsonObject, backend: JsonObject): void {
  const namespace: unknown = stack.node.tryGetContext(RECORD_NAMESPACE) ?? textAt(backend, 'namespace') ?? 'default';
  // A provider without a context may be for a cluster that this stack has yet to create, which no plan can read.
  const hasCluster = objectsAt(config, 'provider', 'kubernetes').some((one) => !one.alias && one.config_context);
  if (!hasCluster || typeof namespace !== 'string') return;

  const location = shortHash([stack.node.id, ...STATE_LOCATION.map((key) => at(backend, key) ?? null)]);
  const metadata = { namespace, name: `underlay-data-${location}` };
  // HCP Terraform's settings name the workspace, so there the location says it all.
  const isRecorded = at(backend, 'workspaces', 'name') ? 'true' : IN_DEFAULT_WORKSPACE;
  const { entries, kept, exempt } = inventoryOf(stack, config);
  stack.addOverride(`data.${RECORD}`, { metadata });
  if (entries.length > 0) {
    const data = { version: '1', stack: literal(stack.node.id), entries: literal(JSON.stringify(entries)) };
    stack.addOverride(`resource.${RECORD}`, { count: `\${${isRecorded} ? 1 : 0}`, metadata, data });
  }
  const recorded = `jsondecode(try(data.${RECORD}.data.entries, "[]"))`;
  const keys = '[entry.address, "${entry.address} ${entry.identity}"]';
  stack.addOverride('locals.underlay_data_kept', [...kept, ...exempt].map(literal));
  refuse(
    stack,
    `[for entry in ${recorded} : entry if ${isRecorded} && length(setintersection(local.underlay_data_kept, ${keys})) == 0]`,
  );
  // The Kubernetes provider reads the record, so it cannot wait for the guard.
  holdBack(stack, 'helm');
}

/**
 * A synthesis that Terraform will never plan can lose no data, so it needs no guard. With remote state it gets one all
 * the same, because the guard's record is a ConfigMap that `render` and the gate must see.
 */
export function needsGuard(stack: TerraformStack): boolean {
  if (stack.node.tryGetContext(INSPECTION_CONTEXT) !== true) return true;
  return at(stack.ensureBackendExists().toTerraform(), 'terraform', 'backend', 'local') === undefined;
}

export function guardData(stack: TerraformStack, config: JsonObject): void {
  const cloud = at(config, 'terraform', 'cloud');
  const [[type, backend] = []] = Object.entries(cloud ? { cloud } : objectAt(config, 'terraform', 'backend'));
  if (type === 'local') guardLocalState(stack, config, textAt(backend, 'path') ?? 'terraform.tfstate');
  else if (type !== undefined) guardRemoteState(stack, config, objectAt(backend));
}
