//! Networks of one kind, each trained on a split of its own.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

use burn::tensor::Device;
use fseb_data::{Rows, Seed};
use fseb_objectives::Network;
use ndarray::{Array1, Axis};

use super::member::{Host, Lesson, Recipe, Seat};
use super::plan::{Plan, Split};
use super::session::Session;
use super::stopping::{Record, Stopping};
use crate::model::manifest::{Role, Roster};
use crate::model::{Committee, outputs};
use crate::task::{Pooled, Task};
use crate::{Error, Result};

/// What a team is to be.
pub(super) struct Brief<'a, N: Network> {
    /// It names the checkpoints, and keys the seeds.
    pub name: &'static str,
    pub role: Role,
    pub task: &'a Task,
    pub recipe: Recipe,
    pub rounds: usize,
    /// Whether a network is too small to keep several threads busy, so that several should train at once.
    pub small: bool,
    /// A network with its first weights.
    pub network: &'a (dyn Fn(Seed, &Device) -> Result<N> + Sync),
    pub lesson: &'a (dyn Fn(N, &Split) -> Result<Lesson<'a, N>> + Sync),
}

pub(super) struct Team<N> {
    pub committee: Committee<N>,
    pub recipe: Recipe,
    /// One for each split, as are the predictions.
    pub records: Vec<Record>,
    task: Task,
    splits: Vec<Split>,
    /// What each member says of the rows that it held out, having been stopped on others.
    predictions: Vec<Pooled>,
}

/// Trains the members of these teams. Each has its own seed, so the order in which they finish has no effect.
pub(super) fn train<N: Network>(
    session: &Session,
    plan: &Plan,
    stage: &str,
    briefs: &[Brief<N>],
) -> Result<Vec<Team<N>>> {
    let seed = |brief: &Brief<N>| session.seed.fork(brief.name, 0);
    let splits = briefs.iter().map(|brief| plan.splits(brief.rounds, seed(brief))).collect::<Result<Vec<_>>>()?;
    let jobs: Vec<_> = splits
        .iter()
        .enumerate()
        .flat_map(|(team, splits)| (0..splits.len()).map(move |member| (team, member)))
        .collect();
    let side_by_side = session.cluster.ranks() == 1 && briefs.iter().all(|brief| brief.small);
    let workers = if side_by_side { rayon::current_num_threads().min(jobs.len()) } else { 1 };
    let threads = NonZeroUsize::new(rayon::current_num_threads() / workers).unwrap_or(NonZeroUsize::MIN);

    let (thousandths, total) = (Vec::from_iter(jobs.iter().map(|_| AtomicUsize::new(0))), AtomicUsize::new(0));
    let run = |job: usize| {
        let (team, member) = jobs[job];
        let Brief { name, task, recipe, network, lesson, .. } = &briefs[team];
        let progress = |done: f64| {
            let now = (1000.0 * done) as usize;
            let gained = now.saturating_sub(thousandths[job].fetch_max(now, Ordering::Relaxed));
            session.progress(
                stage,
                (total.fetch_add(gained, Ordering::Relaxed) + gained) as f64 / (1000 * jobs.len()) as f64,
            )
        };
        let (name, seed) = (format!("{name}-{member}"), seed(&briefs[team]).member(member as u32));
        let seat = Seat { session, name, task, recipe, seed, threads, progress: &progress };
        seat.train(lesson(network(seed, &session.device)?, &splits[team][member])?)
    };
    let mut done = in_parallel(jobs.len(), workers, |job| run(job).inspect_err(|_| session.stop()))?.into_iter();

    let teams = briefs
        .iter()
        .zip(splits)
        .map(|(brief, splits)| Team::new(session, brief, done.by_ref().take(splits.len()).collect(), splits));
    teams.collect()
}

/// On threads of their own, since each job waits on a pool of its own. The error is that which stopped the others.
fn in_parallel<T: Send>(jobs: usize, workers: usize, run: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&job| job < jobs);
        claimed.map(|job| Ok((job, run(job)?))).collect::<Result<Vec<_>>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|result| matches!(result, Err(Error::Stopped)));
    let mut done: Vec<_> = results.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    done.sort_by_key(|(job, _)| *job);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}

impl<N: Network> Team<N> {
    /// From the weights that were kept on each split. Each of them is a member of the committee.
    fn new(session: &Session, brief: &Brief<N>, kept: Vec<Vec<Stopping>>, splits: Vec<Split>) -> Result<Self> {
        let (device, draws) = (session.device.clone().without_autodiff(), brief.recipe.draws());
        let member = |stopping: &Stopping| {
            let weights = (0..draws).map(|draw| stopping.weights.under(&format!("{draw}.")));
            weights.map(|weights| Ok(weights.load_into((brief.network)(session.seed, &device)?)?)).collect()
        };
        let temperatures = kept.iter().flatten().map(|stopping| stopping.record.kept().temperature).collect();
        let roster = Roster { role: brief.role, share: 1.0, draws, temperatures };
        let committee = Committee { roster, members: kept.iter().flatten().map(member).collect::<Result<_>>()? };
        let mean = |all: &Vec<Stopping>| {
            all[1..].iter().fold(all[0].predictions.clone(), |sum, one| sum + &one.predictions) / all.len() as f64
        };
        let (records, predictions) =
            (kept.iter().map(|all| all[0].record.clone()).collect(), kept.iter().map(mean).collect());
        Ok(Self { committee, recipe: brief.recipe, records, task: brief.task.clone(), splits, predictions })
    }

    /// For each of the plan's held-out rows, the mean prediction of the members that held it out.
    pub(super) fn held_out(&self, plan: &Plan) -> Result<Pooled> {
        self.mean(&plan.held, |member, _, places| Ok(self.predictions[member].select(Axis(0), places)))
    }

    /// How much the first column of [`held_out`](Self::held_out) would vary if the folds were dealt again. It takes
    /// two `rounds` to tell.
    pub(super) fn scatter(&self, plan: &Plan, rounds: usize) -> Result<Array1<f64>> {
        let squares = |member: usize, _: &_, places: &_| Ok(self.predictions[member].select(Axis(0), places).pow2());
        let variances = self.mean(&plan.held, squares)? - self.held_out(plan)?.pow2();
        Ok(&variances.column(0) / (rounds - 1) as f64)
    }

    /// The same as [`held_out`](Self::held_out) for other inputs, each of which was made from one of these held-out `rows`.
    pub(super) fn in_place_of(&self, rows: &[usize], inputs: &Host<N>) -> Result<Pooled> {
        self.mean(rows, |member, wanted, _| {
            let of_draw = |network: &N| {
                let mut batches =
                    wanted.chunks(self.recipe.batch_size).map(|batch| outputs(network, &inputs.take_rows(batch)?));
                batches.try_fold(ndarray::Array2::zeros((0, self.task.outputs())), |all, batch| {
                    Ok(all.chain_rows(batch?)?)
                })
            };
            let kept = self.committee.members.len() / self.splits.len();
            self.committee.pool_some(member * kept..(member + 1) * kept, &self.task, of_draw)
        })
    }

    /// `predict` is given a member, and the rows that it held out, by their places among `rows` and among its own.
    fn mean(&self, rows: &[usize], predict: impl Fn(usize, &[usize], &[usize]) -> Result<Pooled>) -> Result<Pooled> {
        let (mut sums, mut counts) =
            (Pooled::zeros((rows.len(), self.task.outputs())), ndarray::Array2::<f64>::zeros((rows.len(), 1)));
        for (member, split) in self.splits.iter().enumerate() {
            let held =
                rows.iter().enumerate().filter_map(|(index, row)| Some((index, split.held.binary_search(row).ok()?)));
            let (wanted, places): (Vec<_>, Vec<_>) = held.unzip();
            for (&index, pooled) in wanted.iter().zip(predict(member, &wanted, &places)?.outer_iter()) {
                sums.row_mut(index).scaled_add(1.0, &pooled);
                counts[[index, 0]] += 1.0;
            }
        }
        Ok(sums / counts)
    }

    /// The median of the steps whose weights were kept.
    pub(super) fn usual_stop(&self) -> usize {
        let mut steps = Vec::from_iter(self.records.iter().map(|record| record.kept().step));
        steps.sort_unstable();
        steps[steps.len() / 2]
    }
}
