//! Scoring many finished replies at once.

use std::num::NonZeroUsize;

use futures::{StreamExt, stream};
use rollout_core::{Error, Fault, Score, TaskId, Turn};

use crate::Episodes;

/// An episode spends some of its time waiting, and one whose script never ends keeps its place.
const EPISODES_PER_CORE: usize = 4;
const MIN_EPISODES: usize = 32;

impl dyn Episodes {
    /// Plays each list of turns as an episode of its task, on all cores, and gives the scores in
    /// the same order. Turns after an episode's end are left out. One that is still open after its
    /// last turn is scored as it stands.
    ///
    /// # Errors
    ///
    /// If an id is unknown, before anything is played. A fault takes the place of one score only.
    pub async fn play(
        &self,
        batch: Vec<(TaskId, Vec<Turn>)>,
    ) -> Result<Vec<Result<Score, Fault>>, Error> {
        if let Some((id, _)) = batch.iter().find(|(id, _)| !self.has_task(id)) {
            return Err(Error::option("task", format!("none has the id `{id}`")));
        }
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let plays = (batch.into_iter().enumerate())
            .map(|(place, (id, turns))| async move { (place, self.play_one(id, turns).await) });
        let plays =
            stream::iter(plays).buffer_unordered(MIN_EPISODES.max(cores * EPISODES_PER_CORE));
        let mut scores: Vec<_> = plays.collect().await;
        scores.sort_by_key(|(place, _)| *place);
        Ok(scores.into_iter().map(|(_, score)| score).collect())
    }

    async fn play_one(&self, id: TaskId, turns: Vec<Turn>) -> Result<Score, Fault> {
        let mut episode = self.start(&id).await?.ok_or_else(|| Fault::task("no such task"))?;
        for turn in turns {
            if episode.state().1.is_none() {
                episode.submit(turn).await?;
            }
        }
        episode.finish(None).await
    }
}
