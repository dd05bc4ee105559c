/** The two small files that users write for the gate: flows and waivers. */
import * as z from 'zod';
import { text, formatVersion } from '../../model/settings-fields';
import { InputError, messageOf } from '../../model/errors';
import { repeated } from '../../model/names';
import { parseSettings, SETTINGS_MEGABYTES, type SettingsFile } from '../../io/settings-file';
import { readText } from '../../io/text-file';
import type { GateInput } from '../input';
import type { Waiver } from '../waivers';
import { parseAddress, parseClient, parseName } from './addresses';
import { MEGABYTE } from '../../io/yaml';

const version = formatVersion(1);

function parsedBy<T>(read: (value: string) => T): z.ZodType<T> {
  return z.string().transform((value, context) => {
    try {
      return read(value);
    } catch (error) {
      context.addIssue({ code: 'custom', message: messageOf(error) });
      return z.NEVER;
    }
  });
}

const upperCase = (value: unknown): unknown => (typeof value === 'string' ? value.toUpperCase() : value);

const flowsSchema = z.strictObject({
  version,
  flows: z.array(
    z.strictObject({
      name: text,
      expect: z.enum(['reachable', 'blocked']),
      from: parsedBy(parseClient),
      to: parsedBy(parseAddress),
      protocol: z.preprocess(upperCase, z.enum(['TCP', 'UDP'])).optional(),
      resolver: parsedBy(parseName).optional(),
      sni: text.toLowerCase().optional(),
    }),
  ),
});

const waiversSchema = z.strictObject({
  version,
  waivers: z.array(
    z
      .strictObject({
        rule: text,
        subject: text.optional(),
        contains: text.optional(),
        reason: z.string().trim().min(1, 'expected a reason'),
        expires: z.iso.date('expected a date such as 2027-01-31'),
      })
      .refine(
        (waiver) => waiver.subject ?? waiver.contains,
        'name the finding by its subject, or by text that it contains',
      ),
  ),
});

function parse<T>(schema: z.ZodType<T>, file: string, content = readText(file, SETTINGS_MEGABYTES)): SettingsFile<T> {
  if (content.length > SETTINGS_MEGABYTES * MEGABYTE)
    throw new InputError(`${file}: over the limit of ${SETTINGS_MEGABYTES} MB`);
  return parseSettings(schema, content, file);
}

export function readFlows(file: string, content?: string): NonNullable<GateInput['flows']> {
  const source = parse(flowsSchema, file, content);
  const { flows } = source.value;
  const twin = repeated(flows, ({ name }) => name);
  if (twin) throw source.errorAt(['flows', flows.indexOf(twin), 'name'], `a second flow "${twin.name}"; rename one`);
  // With the spread first, V8 gives each flow a shape of its own, which makes every read of a field slow.
  return flows.map((flow, index) => ({ origin: { file, line: () => source.lineOf(['flows', index]) }, ...flow }));
}

export function readWaivers(file: string, content?: string): Waiver[] {
  const source = parse(waiversSchema, file, content);
  return source.value.waivers.map((waiver, index) => ({ ...waiver, file, line: source.lineOf(['waivers', index]) }));
}
