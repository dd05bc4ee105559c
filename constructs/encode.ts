/**
 * The one way that text reaches Terraform. CDKTF passes `${`, quotes and backslashes on unescaped, and Terraform
 * normalises Unicode, so we write the YAML ourselves, in ASCII, and splice looked-up values in.
 */
import { type IResolvable, type IResolveContext, TerraformStack, Token, Tokenization } from 'cdktf';
import type { Construct } from 'constructs';
import { InputError } from '../model/errors';
import { isList, isObject, type Json, type Labels } from '../model/json';
import { lazy, lazyText } from './core/lazy';

/** A Terraform expression as a token. It names things of one stack, so it refuses to be used in another. */
export function expression(owner: Construct, text: string): IResolvable {
  return lazy(({ scope, suppressBraces }) => {
    const user = TerraformStack.of(scope);
    if (user !== TerraformStack.of(owner)) {
      throw new InputError(`${owner.node.path}: its value is used in stack ${user.node.id}; look it up there too`);
    }
    return suppressBraces ? text : `\${${text}}`;
  });
}

/** Terraform's own escape, `$${`, breaks when a token follows. So `$` and `%` are written as an interpolated string. */
const escapeTemplate = (text: string): string => text.replace(/(?<![$%])[$%]+(?=\{|$)/g, (run) => `\${"${run}"}`);

type Part = string | IResolvable;

function partsOf(text: string): Part[] {
  return text
    .split(/(\$\{TfToken\[[\w:.-]+\]\})/)
    .map((part, index) => (index % 2 === 1 ? (Tokenization.reverseString(part).firstToken ?? part) : part))
    .filter((part) => part !== '');
}

/** Text for any Terraform attribute. CDKTF tokens in it stay tokens. */
export function literal(text: string): string {
  return partsOf(text)
    .map((part) => (typeof part === 'string' ? escapeTemplate(part) : Token.asString(part)))
    .join('');
}

export function literalMap(map: Labels): Record<string, string> {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [literal(key), literal(value)]));
}

/** A quoted string within a Terraform expression. */
export function quoted(text: string): string {
  const escaped = text.replace(/[^ -~]|["\\]|[$%](?=[${%])/gu, (character) =>
    character === '\n' ? '\\n' : /["\\]/.test(character) ? `\\${character}` : codePoint(character),
  );
  return `"${escaped}"`;
}

/** The escape that YAML and Terraform share. */
function codePoint(character: string): string {
  const hex = (character.codePointAt(0) ?? 0).toString(16);
  return hex.length > 4 ? `\\U${hex.padStart(8, '0')}` : `\\u${hex.padStart(4, '0')}`;
}

/** The Helm provider writes values out again as raw YAML, which cannot hold these. */
const UNPRINTABLE = /[\u007f-\u009f\ufffe\uffff\p{Surrogate}]/u;

function ascii(text: string): string {
  const escaped = JSON.stringify(text)
    .slice(1, -1)
    .replace(/[^ -~]/gu, codePoint);
  const [refused] = UNPRINTABLE.exec(text) ?? [];
  if (refused === undefined) return escaped;
  throw new InputError(
    `the value "${escaped.slice(0, 60)}" holds ${codePoint(refused)}, which Helm cannot carry; remove it, or use base64`,
  );
}

/** Helm reads YAML 1.1, where these words are not text. */
const KEYWORD = /^(y|n|yes|no|on|off|true|false|null)$/i;

function plainText(text: string): string {
  return /^[A-Za-z/][\w./-]*$/.test(text) && !KEYWORD.test(text) ? text : escapeTemplate(`"${ascii(text)}"`);
}

function expressionOf(token: IResolvable, context: IResolveContext): string {
  const resolved: unknown = context.resolve(token);
  if (typeof resolved !== 'string') return JSON.stringify(resolved ?? null);
  const [, inner] = /^\$\{((?:(?!\$\{).)*)\}$/s.exec(resolved) ?? [];
  return inner ?? (resolved.includes('${') ? `"${resolved}"` : quoted(resolved));
}

function lookedUp(parts: readonly Part[]): string {
  return lazyText((context) => {
    const term = (part: Part): string => (typeof part === 'string' ? quoted(part) : expressionOf(part, context));
    if (parts.length === 1) return `\${jsonencode(${parts.map(term).join('')})}`;
    if (parts.every((part) => typeof part !== 'string' || /^[\n -~]*$/.test(part))) {
      return `\${jsonencode(join("", [${parts.map(term).join(', ')}]))}`;
    }
    // Other text must not become a Terraform string, which would normalise it.
    const inner = (part: Part): string =>
      typeof part === 'string'
        ? escapeTemplate(ascii(part))
        : `\${trimsuffix(trimprefix(jsonencode(tostring(${term(part)})), "\\""), "\\"")}`;
    return `"${parts.map(inner).join('')}"`;
  });
}

/** The value on one line, or undefined for a collection that needs a block. */
function inline(value: Json): string | undefined {
  if (typeof value === 'string') return value.includes('${TfToken[') ? lookedUp(partsOf(value)) : plainText(value);
  if (value === null || typeof value === 'boolean') return String(value);
  const token = Tokenization.isResolvable(value) ? value : wholeToken(value);
  if (token) return lookedUp([token]);
  if (typeof value === 'number') {
    if (Number.isFinite(value)) return String(value);
    throw new InputError(`a value is ${value}, which Kubernetes cannot hold; look for a failed conversion to a number`);
  }
  if (isList(value)) return value.length === 0 ? '[]' : undefined;
  return Object.values(value).every((item) => item === undefined) ? '{}' : undefined;
}

/** CDKTF disguises a token as a number, a list of one marked string, or a map of one marked key. */
function wholeToken(value: Json): IResolvable | undefined {
  const first = isList(value) ? value[0] : isObject(value) ? Object.keys(value)[0] : undefined;
  const marked = typeof value === 'number' || (typeof first === 'string' && /^[#&]\{TfToken\[/.test(first));
  return marked ? Tokenization.reverse(value)[0] : undefined;
}

/** Whether data holds a token: as it is, in any of those disguises, or within a string. */
export function holdsToken(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return /TfToken\[|e\+298/.test(String(value));
  return (
    Tokenization.isResolvable(value) || Object.keys(value).some(holdsToken) || Object.values(value).some(holdsToken)
  );
}

/** The lines of a collection. The first starts with `lead`, the others with `indent`, which is as many spaces. */
function blockOf(value: Json, lead: string, indent: string): string {
  const deeper = `${indent}  `;
  let text = '';
  if (isList(value)) {
    for (const item of value) {
      const start = `${text ? indent : lead}- `;
      const line = inline(item);
      text += line === undefined ? blockOf(item, start, deeper) : `${start}${line}\n`;
    }
  } else if (isObject(value)) {
    for (const key of Object.keys(value)) {
      const item = value[key];
      if (item === undefined) continue;
      const name = `${text ? indent : lead}${inline(key)}:`;
      const line = inline(item);
      text += line === undefined ? `${name}\n${blockOf(item, deeper, deeper)}` : `${name} ${line}\n`;
    }
  }
  return text;
}

/** A Terraform template that evaluates to `value` as YAML, one line per scalar, so that a plan shows a readable diff. */
export function yamlTemplate(value: Json): string {
  const line = inline(value);
  return line === undefined ? blockOf(value, '', '') : `${line}\n`;
}
