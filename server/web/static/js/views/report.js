// A training report: the verdict, the evidence as plots, and how the model was made.

import {histogramChart, lossChart, rocChart} from '../charts.js';
import {h} from '../dom.js';
import {count, percent, points, words} from '../format.js';
import {definitions, notice, panel} from '../widgets.js';

/** @type {Record<v1.TrainingReport['measure'], string>} */
export const MEASURES = {
  MEASURE_UNSPECIFIED: 'Score',
  MEASURE_NDCG: 'nDCG@10',
  MEASURE_ESTIMATED_NDCG: 'Estimated nDCG@10',
  MEASURE_PRECISION: 'Precision at 10',
  MEASURE_ESTIMATED_PRECISION: 'Estimated precision at 10',
  MEASURE_SIMILAR_RANK: 'Rank score of similar pairs',
};

/** @param {v1.TrainingReport} report */
function rivalName({live_version: version}) {
  return version === '0' ? 'Raw vectors' : `Model ${version}`;
}

/**
 * The server's explanation, and the scores that it rests on.
 * @param {v1.TrainingReport} report
 */
export function verdict(report) {
  /** @type {[string, v1.Interval | undefined, (share: number) => string][]} */
  const estimates = [
    [`Before: ${rivalName(report).toLowerCase()}`, report.live?.score, percent],
    ['After: this model', report.candidate?.score, percent],
    ['Gain, in points', report.gain, points],
  ];
  return [
    notice(report.verdict === 'VERDICT_BETTER' ? 'good' : 'warn', report.explanation),
    report.gain && definitions(estimates.flatMap(([name, interval, show]) => interval ?
      [[name, show(interval.value), `${show(interval.low)} to ${show(interval.high)}`]] : []), 'figures'),
    report.gain &&
      h('p', 'muted', `${MEASURES[report.measure]} on held-out data, with 90% confidence intervals.`),
  ];
}

/**
 * @param {v1.TrainingReport} report
 * @param {AbortSignal} signal
 */
function plots(report, signal) {
  /** @type {(title: string, subject: string, score?: v1.ModelScore) => HTMLElement | false} */
  const histogram = (title, subject, score) => Boolean(score?.histogram?.similar.length) &&
    panel(title, h('span', 'muted', subject),
      score?.histogram && histogramChart(score.histogram, signal));
  const curves = [
    {label: 'This model', tone: 'series-a', score: report.candidate},
    {label: rivalName(report), tone: 'series-b', score: report.live_version === '0' ? undefined : report.live},
    {label: 'Raw vectors', tone: 'series-c', score: report.raw},
  ].flatMap(({score, ...rest}) => score?.roc.length ? [{score, ...rest}] : []);
  return [
    histogram('Distances before', `${rivalName(report)}, held-out pairs`, report.live),
    histogram('Distances after', 'This model, the same pairs', report.candidate),
    curves.length > 0 &&
      panel('ROC', h('span', 'muted', 'Accepting every pair within a distance'), rocChart(curves, signal)),
    report.loss_curve.length > 0 &&
      panel('Loss', h('span', 'muted', 'The final fit'), lossChart(report.loss_curve, signal)),
  ];
}

/**
 * @param {string} name
 * @param {string | number | boolean} value
 */
function settingText(name, value) {
  if (typeof value === 'boolean') return value ? 'Yes' : 'No';
  return typeof value === 'number' ? String(Number(value.toPrecision(6))) : words(value, name);
}

/**
 * @param {v1.TrainingReport} report
 * @param {AbortSignal} signal
 */
export function reportDetails(report, signal) {
  return h('div', 'grid', plots(report, signal),
    panel('Supervision', null, definitions(Object.entries(report.counts ?? {}).map(
      ([name, value]) => [words(name), count(value)]), 'list')),
    panel('Recipe', report.trials.length > 1 && h('span', 'muted', `The best of ${report.trials.length}`),
      definitions(Object.entries(report.recipe ?? {}).map(
        ([name, value]) => [words(name), settingText(name, value)]), 'list double')));
}
