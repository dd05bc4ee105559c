import { refusedSpec } from '../../../sandbox/simulators/argocd/project';

test.each([
  ['*', 'https://git.test/a/b', true],
  ['https://git.test/*', 'https://git.test/a', true],
  ['https://git.test/*', 'https://git.test/a/b', false],
  ['https://git.test/**', 'https://git.test/a/b', true],
  ['https://Git.test/a.git', 'https://git.test/a', true],
  ['https://charts.test/a/', 'https://charts.test/a', false],
  ['charts.test', 'charts.test', true],
  ['charts.test', 'charts.test/team', false],
  ['oci://charts.test', 'charts.test', false],
])('as in Argo CD, the source pattern %s and the URL %s: admitted %s', (pattern, repoURL, admitted) => {
  const destination = { server: 'https://kubernetes.default.svc', namespace: 'shop' };
  const project = { metadata: { name: 'shop' }, spec: { sourceRepos: [pattern], destinations: [destination] } };
  expect(refusedSpec(project, { spec: { destination } }, [{ repoURL }]) === undefined).toBe(admitted);
});
