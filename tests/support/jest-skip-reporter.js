/** Lists the skipped tests, whose names say what they lack. Jest itself only counts them. */
export default class SkipReporter {
  onRunComplete(_contexts, { testResults }) {
    for (const test of testResults.flatMap((file) => file.testResults)) {
      if (test.status === 'pending' && test.title.includes('(skipped: ')) console.error(test.fullName);
    }
  }
}
