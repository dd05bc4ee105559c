/** The checks that have to look from inside the cluster, each through a pod of its own. */
import * as z from 'zod';
import type { HealthCheck, HealthFinding, ReportLine, runProgram as RunProgram } from '../../../engine';
import { bundledProgram, hostAndPort, InputError, type JsonObject, qualified, textAt } from '../../../profile';
import type { OverlayExpectations } from '../jobs/inputs';
import { CHECK_NAMES } from './inputs';

/** The gate's commands load this plugin too, and would otherwise load the whole engine with it. */
const runProgram: typeof RunProgram = async (...args) => (await import('../../../engine/index.js')).runProgram(...args);

const text = z.string();
const keyReference = z.union([z.object({ secret: text, key: text }), z.object({ configMap: text, key: text })]);
const images = z.object({ mirror: text, pullSecret: text, except: z.array(text) }).partial();
const job = z.object({
  namespace: text,
  image: text.optional(),
  images: images.optional(),
  env: z.record(text, keyReference),
});

const overlaySchema = z.object({
  job,
  url: text,
  routers: z.array(text).default([]),
  enrolled: z.array(text).default([]),
  hosted: z.array(z.object({ service: text, by: text })),
});

const probeSchema = z.object({
  job,
  labels: z.record(text, text),
  resolver: z.object({ namespace: text, name: text }),
  controller: z.object({ host: text, port: z.number() }),
});

export function parseInputs<Input>(check: string, schema: z.ZodType<Input>, inputs: readonly JsonObject[]): Input[] {
  const { data } = z.array(schema).safeParse(inputs);
  if (data) return data;
  throw new InputError(`the input that a stack declares for the check ${check} is damaged; synthesize the app again`);
}

function findingOf(rule: string, subject: string, { kind, text }: ReportLine, advice = ''): HealthFinding {
  const severity = kind === 'note' ? 'warning' : 'error';
  return { rule, severity, subject, message: text + advice, terminal: kind === 'error' };
}

/** Each stack declares its own part of the overlay, and one pod checks them all. */
export const overlayCheck: HealthCheck = {
  name: CHECK_NAMES.overlay,
  costly: true,
  async run({ kube, inputs, timeoutSeconds, signal }) {
    const parts = parseInputs(CHECK_NAMES.overlay, overlaySchema, inputs);
    const [first] = parts;
    if (!first) return [];
    const input: OverlayExpectations = {
      url: first.url,
      routers: parts.flatMap(({ routers }) => routers),
      enrolled: parts.flatMap(({ enrolled }) => enrolled),
      hosted: parts.flatMap(({ hosted }) => hosted),
    };
    const program = bundledProgram('ziti-status');
    const definition = { ...first.job, name: 'underlay-overlay-status', program, input, timeoutSeconds };
    const { lines } = await runProgram(kube, definition, { signal });
    return lines.map((line) => findingOf(CHECK_NAMES.overlay, 'Ziti overlay', line));
  },
};

/** The pod has the agents' labels, so their egress policy applies to it, and it asks only their resolver. */
export const probeCheck: HealthCheck = {
  name: CHECK_NAMES.probe,
  costly: true,
  async run({ kube, inputs, timeoutSeconds, signal }) {
    const [input] = parseInputs(CHECK_NAMES.probe, probeSchema, inputs);
    if (!input) return [];
    const { job, labels, resolver, controller } = input;
    const subject = `Path from ${job.namespace} to ${hostAndPort(controller)}`;
    const service = await kube.get({ apiVersion: 'v1', kind: 'Service', ...resolver });
    const nameserver = textAt(service, 'spec', 'clusterIP');
    if (nameserver === undefined) {
      const text = `the workloads' resolver, Service ${qualified(resolver)}, does not exist; run "underlay apply"`;
      return [findingOf(CHECK_NAMES.probe, subject, { kind: 'error', text })];
    }
    const program = bundledProgram('probe');
    const definition = { ...job, name: 'underlay-probe', program, input: controller, timeoutSeconds };
    const pod = { labels, spec: { dnsPolicy: 'None', dnsConfig: { nameservers: [nameserver] } } };
    const { lines } = await runProgram(kube, definition, { pod, signal });
    const advice = '; "underlay check --live" shows where addresses or policies disagree';
    return lines.map((line) => findingOf(CHECK_NAMES.probe, subject, line, advice));
  },
};
