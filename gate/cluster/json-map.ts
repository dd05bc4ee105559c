import { isList, type Json } from '../../model/json';

const [LIST, OBJECT, END] = [Symbol('['), Symbol('{'), Symbol('end')];

type Token = string | number | boolean | null | undefined | symbol;

/**
 * A map whose keys are JSON values, as a trie of their tokens. It finds a key in about half the time that
 * `JSON.stringify` takes to write it. Objects that differ in the order of their members are different keys.
 */
export class JsonMap<T> {
  value?: T;
  /** Most nodes have one child, which needs no map. */
  private firstToken: Token;
  private first?: JsonMap<T>;
  private others?: Map<Token, JsonMap<T>>;

  /** The entry for `key`, whose `value` is undefined until it is set. */
  at(key: Json | undefined): JsonMap<T> {
    if (typeof key !== 'object' || key === null) return this.child(key);
    let node = this.child(isList(key) ? LIST : OBJECT);
    if (isList(key)) for (const item of key) node = node.at(item);
    else for (const name in key) node = node.child(name).at(key[name]);
    return node.child(END);
  }

  private child(token: Token): JsonMap<T> {
    if (!this.first) {
      this.firstToken = token;
      this.first = new JsonMap<T>();
    }
    if (token === this.firstToken) return this.first;
    this.others ??= new Map();
    let node = this.others.get(token);
    if (!node) this.others.set(token, (node = new JsonMap<T>()));
    return node;
  }
}
