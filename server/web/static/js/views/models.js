// The models tab: every version, its report, and the choice of which is live.

import {call} from '../api.js';
import {qualityChart} from '../charts.js';
import {h} from '../dom.js';
import {describeModel, percent, time} from '../format.js';
import {reload} from '../route.js';
import {actionButton, ask, badge, empty, panel, table, toast} from '../widgets.js';
import {MEASURES, reportDetails, verdict} from './report.js';

/** @typedef {import('../page.js').Page} Page */

/**
 * @param {Page} page
 * @param {number} [version] If left out, the model that was live before.
 */
function activateButton(page, version) {
  const rollback = version === undefined;
  const verb = rollback ? 'Roll back' : 'Activate';
  const target = rollback ? 'to the model that was live before' : `model ${version}`;
  const activate = async () => {
    const accepted = await ask(`${verb} ${target}?`, verb, h('p', 'muted',
      `Model ${page.collection.model_version} answers searches until the other is indexed. ` +
      'Unfinished training jobs are cancelled, and automatic training is paused.'));
    if (!accepted) return;
    const model = await call('ActivateModel', {collection: page.name, version});
    toast(`Model ${model.version} is live.`, 'good');
    if (!page.signal.aborted) reload();
  };
  return actionButton({id: rollback ? 'roll-back' : `activate-${version}`}, activate, verb);
}

/**
 * @param {Page} page
 * @param {v1.Model[]} models
 * @param {v1.Model | undefined} shown
 */
function modelTable(page, models, shown) {
  return table(['Model', '#Held-out score', ''], [...models].reverse().map((model) => {
    const {version} = model;
    const score = (version === 0 ? shown?.report?.raw : model.report?.candidate)?.score;
    const name = `Model ${version}`;
    return [
      [
        h('div', 'row',
          !model.report ? h('span', 'name', name) : h('a', {
            'id': `report-${version}`, 'class': 'name', 'href': page.link('models', {version}),
            'aria-current': model === shown && 'true',
          }, name),
          model.live && badge('Live', 'good'),
          model.origin === 'IMPORTED' && badge('Imported')),
        h('p', 'muted', describeModel(model, page.collection)),
      ],
      score ? percent(score.value) : '–',
      !model.live && h('div', 'row end',
        h('a', {class: 'button', href: page.link('search', {versus: version})}, 'Compare'),
        activateButton(page, version)),
    ];
  }));
}

/**
 * Plots the models that were scored by the same measure as the one on show.
 * @param {Page} page
 * @param {v1.Model[]} models
 * @param {v1.TrainingReport} shown
 */
function quality(page, models, shown) {
  const scores = models.flatMap(({version, report}) =>
    report?.measure === shown.measure && report.raw?.score && report.candidate?.score ?
      [{version, raw: report.raw.score, model: report.candidate.score}] : []);
  return scores.length > 0 && panel('Quality by model',
    h('span', 'muted', `${MEASURES[shown.measure]}, 90% intervals`), qualityChart(scores, page.signal));
}

/** @param {Page} page */
export async function modelsView(page) {
  page.addEventListener('activation', reload);
  const models = await page.models(true);
  const trained = models.filter(({report}) => report);
  const asked = page.parameters.get('version');
  const shown = trained.find(({version}) => String(version) === asked) ??
    trained.find(({live}) => live) ?? trained.at(-1);
  const list = panel('Models', models.length > 1 && activateButton(page), modelTable(page, models, shown));
  if (!shown?.report) {
    return h('div', 'columns', list, empty('No trained model yet',
      h('p', {}, 'Each training leaves a report here, with the evidence for its verdict.'),
      h('a', {class: 'button', href: page.link('train')}, 'Train a model')));
  }
  return h('div', 'stack',
    h('div', 'columns', list, quality(page, models, shown.report)),
    panel(`Report on model ${shown.version}`, h('span', 'muted', time(shown.create_time)),
      verdict(shown.report)),
    reportDetails(shown.report, page.signal));
}
