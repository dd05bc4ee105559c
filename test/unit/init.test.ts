import { folder, underlay } from '../support/project';

test.each([
  ['dist\n# .underlay/\n', expect.stringContaining('warning: add .underlay/')],
  ['dist\r\n/.underlay\r\n', ''],
])('init says when the .gitignore that it keeps would let state be committed: %j', async (text, stderr) => {
  expect(await underlay(['init'], { cwd: folder({ '.gitignore': text }) })).toMatchObject({ status: 0, stderr });
});
