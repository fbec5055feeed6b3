// The report's plots, drawn by Chart.js in the page's colours.

import {h} from './dom.js';
import {decimal, percent} from './format.js';

/** @typedef {import('chart.js').ChartDataset<any, any>} Dataset */
/** @typedef {{title: string} & Record<string, unknown>} Axis With Chart.js's scale options. */

/**
 * A colour of the style sheet, looked up at each drawing so that it follows the theme.
 * @param {string} name
 */
function colour(name, alpha = '') {
  return () => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim() + alpha;
}

function applyTheme() {
  Chart.defaults.color = colour('muted')();
  Chart.defaults.borderColor = colour('line')();
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
}

/** @param {Axis} axis */
function scale({title, ...options}) {
  return {title: {display: Boolean(title), text: title}, grid: {drawBorder: false}, ...options};
}

/**
 * @param {{datasets: Dataset[], labels?: string[], x: Axis, y: Axis}} plot A dataset without
 *     a label stays out of the legend.
 * @param {string} description For those who cannot see the plot.
 * @param {AbortSignal} signal Ends the chart's life.
 */
function chart({datasets, labels, x, y}, description, signal) {
  const canvas = h('canvas', {'role': 'img', 'aria-label': description});
  const frame = h('div', 'chart', canvas);
  const create = () => {
    applyTheme();
    return new Chart(canvas, {
      type: 'line',
      data: {datasets, labels},
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: {mode: 'nearest', intersect: false},
        elements: {point: {radius: 0}, line: {borderWidth: 2}},
        scales: {x: scale(x), y: scale(y)},
        plugins: {
          tooltip: {filter: (item) => Boolean(item.dataset.label)},
          legend: {
            display: datasets.length > 1,
            align: 'end',
            labels: {boxWidth: 10, boxHeight: 10, filter: (item) => Boolean(item.text)},
          },
        },
      },
    });
  };
  let drawn = create();
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => {
    drawn.destroy();
    drawn = create();
  }, {signal});
  signal.addEventListener('abort', () => drawn.destroy());
  return frame;
}

/**
 * @param {string} label
 * @param {string} tone A colour's name.
 * @param {unknown[]} data
 */
function series(label, tone, data) {
  return {label, data, borderColor: colour(tone), backgroundColor: colour(tone)};
}

/** @param {string} title */
function shareAxis(title) {
  const callback = (/** @type {number} */ value) => `${Number((100 * value).toFixed(1))}%`;
  return {title, type: 'linear', ticks: {callback, maxTicksLimit: 6}};
}

/**
 * Each kind of pair is scaled to its own total, since one kind is usually much the rarer.
 * @param {v1.DistanceHistogram} histogram
 * @param {AbortSignal} signal
 */
export function histogramChart({start, bin_width: width, similar, dissimilar}, signal) {
  /** @type {(label: string, tone: string, counts: number[]) => Dataset} */
  const outline = (label, tone, counts) => {
    const total = counts.reduce((sum, value) => sum + value, 0) || 1;
    const data = [...counts, 0].map((value, bin) => ({x: start + bin * width, y: value / total}));
    const backgroundColor = colour(tone, '40');
    return {...series(label, tone, data), stepped: true, fill: true, backgroundColor, borderWidth: 1.5};
  };
  return chart({
    datasets: [outline('Similar', 'series-a', similar), outline('Dissimilar', 'series-b', dissimilar)],
    x: {title: 'Distance', type: 'linear', min: start, ticks: {maxTicksLimit: 7}},
    y: {...shareAxis('Share of pairs'), min: 0},
  }, 'Histogram of the distances within similar and dissimilar pairs', signal);
}

/**
 * @param {{label: string, tone: string, score: v1.ModelScore}[]} curves
 * @param {AbortSignal} signal
 */
export function rocChart(curves, signal) {
  const datasets = curves.map(({label, tone, score}) => series(
    `${label} (AUC ${decimal(score.auc ?? 0)})`, tone,
    score.roc.map((point) => ({x: point.false_positive_rate, y: point.true_positive_rate}))));
  const chance = series('', 'line-strong', [{x: 0, y: 0}, {x: 1, y: 1}]);
  return chart({
    datasets: [...datasets, {...chance, borderDash: [4, 4], borderWidth: 1}],
    x: {...shareAxis('Dissimilar pairs accepted'), min: 0, max: 1},
    y: {...shareAxis('Similar pairs accepted'), min: 0, max: 1},
  }, `ROC curves: ${datasets.map(({label}) => label).join(', ')}`, signal);
}

/**
 * @param {v1.LossPoint[]} curve
 * @param {AbortSignal} signal
 */
export function lossChart(curve, signal) {
  const data = curve.map(({step, loss}) => ({x: step, y: loss}));
  return chart({
    datasets: [{...series('Loss', 'series-a', data), pointRadius: curve.length > 1 ? 0 : 4}],
    x: {title: 'Step', type: 'linear', ticks: {maxTicksLimit: 7}},
    y: {title: 'Loss', ticks: {maxTicksLimit: 6}},
  }, 'The loss at each step of training', signal);
}

/**
 * Each model beside the raw vectors on the same held-out data, with confidence intervals.
 * @param {{version: number, raw: v1.Interval, model: v1.Interval}[]} scores
 * @param {AbortSignal} signal
 */
export function qualityChart(scores, signal) {
  /** @type {(label: string, tone: string, intervals: v1.Interval[]) => Dataset[]} */
  const estimates = (label, tone, intervals) => [
    {...series(label, tone, intervals.map(({value}) => value)), pointRadius: 5, borderWidth: 1},
    {
      type: 'bar', grouped: false, barThickness: 14, borderRadius: 4, borderSkipped: false,
      data: intervals.map(({low, high}) => [low, high]), backgroundColor: colour(tone, '40'),
    },
  ];
  const summary = scores.map(({version, model}) => `model ${version}, ${percent(model.value)}`);
  return chart({
    labels: scores.map(({version}) => `Model ${version}`),
    datasets: [
      ...estimates('Trained model', 'series-a', scores.map(({model}) => model)),
      ...estimates('Raw vectors', 'series-c', scores.map(({raw}) => raw)),
    ],
    x: {title: '', offset: true, grid: {display: false}},
    y: {...shareAxis('Held-out score'), beginAtZero: false},
  }, `Held-out score by model: ${summary.join('; ')}`, signal);
}
