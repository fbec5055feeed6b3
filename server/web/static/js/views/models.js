// The models tab: every version, its report, and the choice of which is live.

import {call} from '../api.js';
import {qualityChart} from '../charts.js';
import {h} from '../dom.js';
import {count, describeModel, percent, time} from '../format.js';
import {reload} from '../route.js';
import {actionButton, ask, badge, empty, panel, table, toast} from '../widgets.js';
import {MEASURES, reportDetails, verdict} from './report.js';
import {trialBadge, trialEvidence, trialPanel} from './trial.js';

/** @typedef {import('../page.js').Page} Page */

/** @type {Record<v1.TrainingReport['verdict'], string>} */
const VERDICTS = {
  VERDICT_UNSPECIFIED: 'No verdict',
  VERDICT_BETTER: 'Was better',
  VERDICT_NOT_BETTER: 'Was not better',
  VERDICT_NOT_ENOUGH_EVIDENCE: 'Too little evidence',
};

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
      'Unfinished training jobs are cancelled, a running trial is stopped, and automatic training is paused.'));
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
 * @param {Map<number, HTMLElement>} scoreCells
 */
function modelTable(page, models, shown, scoreCells) {
  return table(['Model', '#Held-out score', ''], [...models].reverse().map((model) => {
    const {version} = model;
    const name = `Model ${version}`;
    return [
      [
        h('div', 'row',
          !model.report ? h('span', 'name', name) : h('a', {
            'id': `report-${version}`, 'class': 'name', 'href': page.link('models', {version}),
            'aria-current': model === shown && 'true',
          }, name),
          model.live && badge('Live', 'good'),
          model.origin === 'IMPORTED' && badge('Imported'),
          model.report && badge(VERDICTS[model.report.verdict]),
          model.trial && trialBadge(model.trial)),
        h('p', 'muted', describeModel(model, page.collection)),
      ],
      scoreCells.get(version),
      !model.live && h('div', 'row end',
        h('a', {class: 'button', href: page.link('search', {versus: version})}, 'Compare'),
        activateButton(page, version)),
    ];
  }));
}

/**
 * Fills in the table's scores and plots them. Reports cannot give them, as each rests on the queries of its own time.
 * @param {Page} page
 * @param {Map<number, HTMLElement>} scoreCells
 * @param {HTMLElement} plot
 */
async function showScores(page, scoreCells, plot) {
  for (const cell of scoreCells.values()) cell.textContent = '…';
  try {
    const reply = await call('ScoreModels', {collection: page.name, versions: [...scoreCells.keys()]}, page.signal);
    const raw = reply.models.find(({version}) => version === 0)?.score;
    for (const {version, score} of reply.models) scoreCells.get(version)?.replaceChildren(percent(score?.value ?? 0));
    const scores = reply.models.flatMap(({version, score}) =>
      version > 0 && raw && score ? [{version, raw, model: score}] : []);
    plot.replaceChildren(panel('Quality by model',
      h('span', 'muted', `${MEASURES[reply.measure]} on the same ${count(reply.query_count)} queries, 90% intervals`),
      qualityChart(scores, page.signal)));
  } catch (error) {
    for (const cell of scoreCells.values()) cell.textContent = '–';
    plot.replaceChildren(panel('Quality by model', null,
      h('p', 'muted', `The models could not be scored: ${error instanceof Error ? error.message : error}`)));
  }
}

/** @param {Page} page */
export async function modelsView(page) {
  page.addEventListener('activation', reload);
  page.addEventListener('trial', reload);
  const models = await page.models(true);
  const trained = models.filter(({report}) => report);
  const asked = page.parameters.get('version');
  const shown = trained.find(({version}) => String(version) === asked) ??
    trained.find(({live}) => live) ?? trained.at(-1);
  const scoreCells = new Map(models.map(({version}) => [version, h('span', {id: `score-${version}`}, '–')]));
  const list = h('div', 'stack',
    panel('Models', models.length > 1 && activateButton(page), modelTable(page, models, shown, scoreCells)),
    trialPanel(page, true));
  if (!shown?.report) {
    return h('div', 'columns', list, empty('No trained model yet',
      h('p', {}, 'Each training leaves a report here, with the evidence for its verdict.'),
      h('a', {class: 'button', href: page.link('train')}, 'Train a model')));
  }
  const earlierTrial = shown.trial?.id !== page.collection.trial?.id && shown.trial;
  const plot = h('div', 'stack');
  showScores(page, scoreCells, plot);
  return h('div', 'stack',
    h('div', 'columns', list, plot),
    panel(`Report on model ${shown.version}`, h('span', 'muted', time(shown.create_time)),
      verdict(shown.report), earlierTrial && trialEvidence(earlierTrial)),
    reportDetails(shown.report, page.signal));
}
