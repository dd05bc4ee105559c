import { type IResolvable, type IResolveContext, Token } from 'cdktf';

/**
 * A token whose value is asked for at synthesis. CDKTF's `Lazy` records a stack trace for each, which is slow and which
 * it appends to our messages, although those already name their construct.
 */
export function lazy(resolve: (context: IResolveContext) => unknown): IResolvable {
  const token: IResolvable = { creationStack: [], resolve, toString: () => Token.asString(token) };
  return token;
}

export const lazyText = (resolve: (context: IResolveContext) => string): string => Token.asString(lazy(resolve));
