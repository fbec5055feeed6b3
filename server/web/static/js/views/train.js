// The training tab: starts a job, follows it, and lists those before it.

import {call, watchJob} from '../api.js';
import {fill, h, refill} from '../dom.js';
import {count, percent, plural, time, words} from '../format.js';
import {keepFresh} from '../fresh.js';
import {actionButton, badge, empty, field, notice, messageOf, panel, table} from '../widgets.js';
import {verdict} from './report.js';
import {trialEvidence, trialPanel} from './trial.js';

/** @typedef {import('../page.js').Page} Page */

/** @param {v1.Job} job */
function isActive({state}) {
  return state === 'QUEUED' || state === 'RUNNING';
}

/** @param {v1.Job} job */
function jobBadge(job) {
  if (job.state === 'SUCCEEDED') {
    if (job.on_trial) return badge('Went on trial', 'accent');
    return job.activated ? badge('Went live', 'good') : badge('Turned down', 'warn');
  }
  return badge(words(job.state), isActive(job) ? 'accent' : job.state === 'FAILED' ? 'bad' : '');
}

/**
 * @param {Page} page
 * @param {v1.Job} job One that has ended.
 */
function outcome(page, {report, error, model_version: version, won_trial: won}) {
  if (!report) return won && !error ? trialEvidence(won) : notice('bad', error);
  return [
    verdict(report),
    h('div', 'row',
      h('a', {id: 'see-report', class: 'button', href: page.link('models', {version})}, 'See the report'),
      h('a', {
        id: 'compare', class: 'button',
        href: page.link('search', {model: version, versus: report.live_version}),
      }, 'Compare results')),
  ].flat();
}

/**
 * Shows a job's progress as it happens, and then its outcome.
 * @param {Page} page
 * @param {v1.Job} job
 * @param {HTMLElement} slot
 */
async function follow(page, job, slot) {
  const state = h('span', {id: 'job-state', role: 'status'}, jobBadge(job));
  const bar = h('progress', {'value': job.progress, 'aria-label': 'Training progress'});
  const stage = h('p', 'grow sentence');
  const share = h('strong');
  const cancel = actionButton({id: 'cancel'},
    () => call('CancelJob', {collection: page.name, id: job.id}), 'Cancel');
  const body = h('div', 'stack', bar, h('div', 'row', stage, share, cancel));
  fill(slot, panel(`Job ${job.id}`, state, body));
  try {
    for await (const update of watchJob(job, page.signal)) {
      refill(state, jobBadge(update));
      bar.value = update.progress;
      stage.textContent = update.stage;
      share.textContent = percent(update.progress, 0);
      if (!isActive(update)) fill(body, outcome(page, update));
    }
  } catch (error) {
    fill(body, notice('warn', messageOf(error)));
    throw error;
  }
}

/**
 * @param {Page} page
 * @param {v1.Job[]} jobs
 */
function jobHistory(page, jobs) {
  return panel('History', null, table(['Job', 'Outcome', 'Model', 'Started', '#Took'], jobs.map((job) => {
    const version = job.model_version;
    const seconds = (Date.parse(job.end_time) - Date.parse(job.create_time)) / 1000;
    return [
      `${job.id}${job.won_trial ? ' (trial)' : job.automatic ? ' (automatic)' : ''}`,
      jobBadge(job),
      version === undefined ? h('span', 'muted', job.error) :
        h('a', {href: page.link('models', {version})}, `Model ${version}`),
      time(job.create_time),
      job.end_time && `${count(Math.round(seconds))} s`,
    ];
  })));
}

/** @param {v1.Collection} collection */
function supervision(collection) {
  const after = collection.auto_training?.after_judgements;
  const automatic = collection.auto_training_paused ? 'Automatic training is paused.' :
    `A job starts by itself after ${plural(after ?? 0, 'new judgement')}.`;
  const clicks = collection.feedback_count > 0 ? ` and ${plural(collection.feedback_count, 'logged search')}` : '';
  return h('p', 'muted',
    `Learns from ${plural(collection.judgement_count, 'judgement')}${clicks}, ` +
    `${count(collection.new_judgement_count)} of them new. Searches and writes go on meanwhile. `,
    after ? automatic : '');
}

/**
 * @param {Page} page
 * @param {() => Promise<void>} onStarted
 */
function trainForm(page, onStarted) {
  const names = page.collection.fields
    .filter(({types}) => types.some((type) => !type.endsWith('_LIST'))).map(({name}) => name);
  const labelField = h('input', {id: 'label-field', list: 'field-names', placeholder: 'None'});
  const force = h('input', {id: 'force', type: 'checkbox'});
  const summary = h('div', {}, supervision(page.collection));
  page.addEventListener('change', () => refill(summary, supervision(page.collection)));
  const start = async () => {
    await call('Train', {collection: page.name, label_field: labelField.value, force: force.checked});
    await onStarted();
  };
  return panel('Train a model', null, h('form', 'stack',
    summary,
    field('Also use a metadata field as class labels', labelField),
    h('datalist', {id: 'field-names'}, names.map((value) => h('option', {value}))),
    h('label', 'check', force, 'Go live whatever the evidence'),
    actionButton({id: 'train', class: 'primary', type: 'submit'}, start, 'Start training')));
}

/** @param {Page} page */
export async function trainView(page) {
  const current = h('div', {}, empty('No training yet',
    h('p', {}, 'A new model goes live only if it beats the live one, on held-out data or in a trial.'),
    h('a', {class: 'button', href: page.link('label')}, 'Label some pairs')));
  const past = h('div', 'slot');
  let followed = 0;
  const update = async () => {
    const listed = await call('ListJobs', {collection: page.name}, page.signal);
    const jobs = listed.jobs.filter((job) => !job.deduplication && !job.copy);
    if (jobs.length === 0) return;
    refill(past, jobHistory(page, jobs));
    // The one that is running, else the newest.
    const job = jobs.filter(isActive).at(-1) ?? jobs[0];
    if (job.id === followed) return;
    followed = job.id;
    follow(page, job, current).then(() => Promise.all([page.refresh(), update()])).catch(() => {
      followed = 0;  // The next update takes it up again.
    });
  };
  const form = trainForm(page, update);
  await update();
  return h('div', 'with-aside', h('div', 'stack', keepFresh(update, page.signal), current, past),
    h('div', 'stack', form, trialPanel(page)));
}
