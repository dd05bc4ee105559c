import fc from 'fast-check';
import { JsonMap } from '../../../gate/cluster/json-map';

test('two values have one entry exactly if they have one JSON text', () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom('a', '1', 1, null, true),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('a', '1'), tie('value')),
    ),
  }));
  const map = new JsonMap();
  const values = fc.sample(value, { seed: 1, numRuns: 2000 });
  for (const each of values) map.at(each).value = JSON.stringify(each);
  expect(values.filter((each) => map.at(structuredClone(each)).value !== JSON.stringify(each))).toEqual([]);
  expect(map.at('other').value).toBeUndefined();
});
