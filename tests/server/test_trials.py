"""The log of feedback, and trials from their start to their end."""

import numpy as np
import pytest
from nearbound import FailedPreconditionError, InvalidArgumentError, messages

from tests.server.helpers import QUICK, call, fails, pair, point
from tests.support.system import wait_until

Trial = messages.ModelTrial
COUNT = 3000


class Shop:
    """Items whose class shows in their first two columns, among columns of noise."""

    def __init__(self, client):
        self.random = np.random.default_rng(0)
        self.vectors, self.labels = self.draw(COUNT)
        self.collection = client.create_collection("shop", 8)
        self.collection.upsert(range(COUNT), self.vectors, {"odd": np.arange(COUNT) % 2})
        self.better, self.worse = (self.collection.models.import_matrix(np.diag([weight] * 2 + [1] * 6)).version
                                   for weight in (3.0, 0.2))

    def draw(self, count):
        labels = self.random.integers(16, size=count)
        centers = np.c_[labels % 4, labels // 4, np.zeros((count, 6))]
        return centers + self.random.normal(size=(count, 8)) * ([0.2] * 2 + [1.5] * 6), labels

    def start(self, version=None):
        return call(self.collection, "StartTrial", version=version)

    def trial(self):
        return self.collection.describe().trial

    def interleave(self, vectors, collection=None, **options):
        def results():
            found = call(collection or self.collection, "Search", queries=[point(each.tolist()) for each in vectors],
                         interleave=True, **options).results
            return found[0].trial_token and found
        return wait_until(results, "the candidate's index")

    def clicks(self, count, collection=None):
        vectors, labels = self.draw(count)
        feedback = []
        for vector, label, result in zip(vectors, labels, self.interleave(vectors, collection)):
            shown = [neighbor.id for neighbor in result.neighbors]
            clicked = [id for rank, id in enumerate(shown, 1)
                       if self.random.random() < (0.8 if self.labels[int(id)] == label else 0.1) / rank]
            feedback.append({"query": point(vector.tolist()), "shown": shown, "clicked": clicked,
                             "trial_token": result.trial_token})
        return feedback

    def answers(self, count, seed=0):
        asked = call(self.collection, "SuggestPairs", count=count, seed=seed)
        assert asked.for_trial and len(asked.pairs) == count
        return [{**pair(each.a.id, each.b.id, bool(self.labels[int(each.a.id)] == self.labels[int(each.b.id)])),
                 "source": "TRIAL", "model_version": each.model_version} for each in asked.pairs]

    def wait_for_promotion(self):
        trial = self.trial()
        job = self.collection.jobs.wait(trial.job).job
        assert trial.state == Trial.WON and trial.evidence_for >= 50 and job.activated and job.won_trial.id == trial.id
        assert self.collection.search(self.vectors[0]).model_version == trial.candidate_version
        assert self.collection.models.get().trial == trial


def test_judgements_promote_a_better_model_across_a_restart(start_server, store):
    server = start_server(**store)
    shop = Shop(server.client)
    shop.start(shop.better)
    first = shop.answers(7 * 2)
    call(shop.collection, "AddJudgements", judgements=first[:-1])
    tally = shop.trial().judged
    assert tally.wins + tally.losses + tally.ties == 6
    call(shop.collection, "DeleteJudgements", judgements=first[:1])
    server.restart()
    tally = shop.trial().judged
    assert tally.wins + tally.losses + tally.ties == 5
    assert not call(shop.collection, "SuggestPairs", ignore_trial=True).for_trial

    later = shop.answers(200)
    assert not {each["pair"]["a"]["id"] for each in later} & {each["pair"]["a"]["id"] for each in first}
    call(shop.collection, "AddJudgements", judgements=later)
    shop.wait_for_promotion()

    # Against its predecessor, which loses.
    assert shop.start().candidate_version == 0
    call(shop.collection, "AddJudgements", judgements=shop.answers(200))
    assert shop.trial().state == Trial.LOST and shop.collection.describe().model_version == shop.better


def test_a_trial_counts_only_the_answers_to_its_own_questions(start_server):
    shop = Shop(start_server().client)
    shop.start(shop.better)
    assert len(call(shop.collection, "SuggestPairs", count=1).pairs) == 2
    answers = shop.answers(8)
    call(shop.collection, "AddJudgements", judgements=answers)
    tally = shop.trial().judged
    call(shop.collection, "AddJudgements", judgements=[
        {**pair(each["pair"]["a"]["id"], str(other), False), "source": "SUGGESTED", "model_version": 0}
        for each in answers for other in range(20, 30)])
    assert shop.trial().judged == tally and tally.wins + tally.losses + tally.ties == 4
    call(shop.collection, "AddJudgements", judgements=[{"pair": each["pair"]} for each in answers])
    assert shop.trial().judged == Trial.Tally()


def test_a_log_too_large_for_the_memory_is_learned_from_in_part(start_server):
    collection = start_server("--memory-limit", "256MiB").client.create_collection("wide", 256)
    random = np.random.default_rng(0)
    items = random.normal(size=(50, 256))
    collection.upsert(range(50), items)
    wanted = random.integers(50, size=40_000)
    queries = items[wanted] + 4 * random.normal(size=(40_000, 256))
    shown = collection.search(queries, k=3).ids
    collection.feedback.add(queries, shown, shown == wanted.astype(str)[:, None])
    assert 1000 < collection.train(options=QUICK).job.report.counts.searches < 40_000


def test_judging_down_to_the_first_match_gives_probabilities(start_server):
    count, random = 400, np.random.default_rng(0)
    originals = random.normal(size=(count, 12))
    collection = start_server().client.create_collection("twins", 12)
    collection.upsert(range(2 * count), np.r_[originals, originals] + random.normal(size=(2 * count, 12))
                      * ([0.1] * 8 + [1.3] * 4))
    judged = []
    for query, found in enumerate(collection.search(ids=range(count)).ids.astype(int).tolist()):
        last = found.index(query + count) if query + count in found else len(found)
        judged += [(query, other, other == query + count) for other in found[:last + 1]]
    collection.judgements.add_pairs(*map(list, zip(*judged)))
    assert collection.train(options=QUICK, force=True).job.report.counts.searches > 0
    found = collection.search(ids=range(count), k=2, min_probability=0.5)
    assert (found.ids[:, 0] == np.arange(count, 2 * count).astype(str)).mean() > 0.7 and found.counts.mean() < 1.2


def test_clicks_settle_a_trial_whichever_replica_takes_them(start_server, database):
    shop = Shop(start_server(postgres=database).client)
    other = start_server(postgres=database).client.collection("shop")
    shop.start(shop.worse)
    stale = shop.clicks(1500, other)
    assert call(shop.collection, "AddFeedback", feedback=stale[:1000]).trial_count == 1000
    assert shop.trial().state == Trial.LOST and "Of 1000 interleaved searches" in shop.trial().explanation

    shop.start(shop.better)
    reply = call(shop.collection, "AddFeedback", feedback=stale[1000:])
    assert (reply.added_count, reply.trial_count) == (500, 0)
    shop.collection._connection.call("AddFeedback", {"collection": "shop", "feedback": shop.clicks(1000)})
    shop.wait_for_promotion()


def test_an_interleaved_result_is_whole_and_measured_by_the_live_model(start_server):
    server = start_server()
    shop = Shop(server.client)
    query = [point(shop.vectors[0].tolist())]
    assert not call(shop.collection, "Search", queries=query, interleave=True).results[0].trial_token
    shop.start(shop.better)
    shop.interleave(shop.vectors[:1])
    for options in {}, {"interleave": True, "offset": 1}, {"interleave": True, "group_by": "odd"}:
        assert not call(shop.collection, "Search", queries=query, **options).results[0].trial_token

    shop.collection.delete(range(100, 1500))
    vectors = shop.draw(50)[0]
    for filter, allowed in ("", {0, 1}), ("odd = 1", {1}):
        plain = shop.collection.search(vectors, filter=filter).ids
        results = shop.interleave(vectors, filter=filter, exclude=["7"])
        rows = np.array([[int(each.id) for each in result.neighbors] for result in results])
        assert all(len(set(row)) == 10 for row in rows) and set(rows.ravel() % 2) == allowed
        assert not ((100 <= rows) & (rows < 1500) | (rows == 7)).any() and (rows != plain.astype(int)).any()
        np.testing.assert_allclose([[each.distance for each in result.neighbors] for result in results],
                                   np.linalg.norm(shop.vectors[rows] - vectors[:, None], axis=2), rtol=1e-4)


def test_feedback_sent_again_with_its_token_replaces_the_earlier(start_server):
    server = start_server()
    shop = Shop(server.client)
    shop.start(shop.better)
    feedback = shop.clicks(12)
    call(shop.collection, "AddFeedback", feedback=[{**each, "clicked": []} for each in feedback])
    assert shop.trial().clicked == Trial.Tally(ties=12)
    reply = call(shop.collection, "AddFeedback", feedback=feedback + feedback)
    tally, state = shop.trial().clicked, shop.collection.describe()
    assert (reply.added_count, reply.replaced_count, state.feedback_count) == (0, 24, 12)
    assert tally.wins + tally.losses + tally.ties == 12 > tally.ties
    assert state.new_judgement_count == sum(bool(each["clicked"]) for each in feedback)

    call(shop.collection, "AddFeedback", feedback=[{"query": point("0"), "shown": ["1"], "clicked": clicked}
                                                   for clicked in (["1"], [], [])])
    metrics = server.metrics()
    assert [metrics[f'nearbound_{name}{{collection="shop"{labels}}}'] for name, labels in [
        ("feedback_searches_total", ',model="0"'), ("feedback_clicked_searches_total", ',model="0"'),
        ("trial_running", ""), ("trial_evidence", ',side="for"'), ("model_stale", ""), ("auto_training_paused", "")]
    ] == pytest.approx([3, 1, 1, shop.trial().evidence_for, 0, 0])
    assert metrics['nearbound_feedback_searches_total{collection="shop",model="interleaved"}'] == 12

    shop.collection.feedback.clear()
    assert call(shop.collection, "AddFeedback", feedback=feedback).trial_count == 0
    assert (shop.trial().state, shop.trial().clicked) == (Trial.RUNNING, Trial.Tally())
    shop.collection.models.activate(0)
    assert shop.trial().state == Trial.STOPPED


def test_a_trial_ends_with_an_activation_and_keeps_its_model_until_then(start_server):
    shop = Shop(start_server().client)
    for refused, phrase in (lambda: shop.start(0), "is the live one"), (
            lambda: call(shop.collection, "StopTrial"), "no running trial"):
        with fails(FailedPreconditionError, phrase):
            refused()
    shop.start(shop.better)
    with fails(FailedPreconditionError, "is on trial"):
        shop.collection.models.delete(shop.better)
    for _ in range(21):
        newest = shop.collection.models.import_matrix(np.eye(8)).version
    assert shop.collection.models.get(shop.better).trial.state == Trial.RUNNING
    shop.collection.models.activate(newest)
    assert shop.trial().state == Trial.STOPPED and f"model {newest} went live" in shop.trial().explanation
    shop.start()
    assert call(shop.collection, "StopTrial").state == Trial.STOPPED


def test_a_model_without_enough_evidence_goes_on_trial_unless_one_is_ahead(start_server):
    server = start_server()
    shop = Shop(server.client)
    found = shop.collection.search(ids=range(12)).ids.astype(int)
    shop.collection.judgements.add_pairs(np.arange(12).repeat(10), found.ravel(),
                                         (shop.labels[found] == shop.labels[:12, None]).ravel())
    for _ in range(2):
        job = shop.collection.train(options=QUICK).job
        assert job.on_trial and not job.activated and shop.trial().candidate_version == job.model_version

    shop.start(shop.better)
    for seed in range(20):
        call(shop.collection, "AddJudgements", judgements=shop.answers(2, seed))
        if shop.trial().evidence_for > shop.trial().evidence_against:
            break
    assert not shop.collection.train(options=QUICK).job.on_trial and shop.trial().candidate_version == shop.better


def test_the_log_keeps_the_newest_and_is_in_backups(start_server, store, tmp_path):
    client = start_server(**store).client
    collection = client.create_collection("shop", 2)
    search = messages.Feedback(query=point("gone"), shown=["a", "b"], clicked=["b"])
    for count in 60_000, 50_000, 1:
        call(collection, "AddFeedback", feedback=[search] * count)
    collection.backup(tmp_path / "backup")
    for each in collection, client.restore(tmp_path / "backup", "restored"):
        assert each.describe().feedback_count == call(each, "DeleteFeedback").deleted_count == 100_000
        assert each.describe().feedback_count == each.describe().new_judgement_count == 0
    for phrase, change in [("0 ids in shown", {"shown": []}), ("101 ids", {"shown": list(map(str, range(101)))}),
                           ('"a" twice', {"shown": ["a", "a"]}), ('"z" in clicked', {"clicked": ["z"]}),
                           (".query has a vector of 1", {"query": point([1])}), ("no server", {"trial_token": "x"})]:
        with fails(InvalidArgumentError, "feedback[1]", phrase):
            call(collection, "AddFeedback", feedback=[search, {"query": point("a"), "shown": ["a"], **change}])
    assert collection.describe().feedback_count == 0
