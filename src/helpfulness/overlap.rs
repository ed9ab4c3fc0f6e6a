//! Counts what a reply has in common with earlier posts, in one pass over each.

use super::wording::{PerUnit, UNITS, Wording};

/// For each hash, a bit for each unit that the reply has it as, and a bit that it was met again.
/// It is all zeros between replies.
pub struct Overlap(Box<[u8; 1 << 16]>);

const MET: u8 = 4;

impl Default for Overlap {
    fn default() -> Self {
        Self(Box::new([0; _]))
    }
}

impl Overlap {
    /// What `reply` shares with each of `earlier`, and with any of them.
    pub fn count<'a>(
        &mut self,
        reply: &Wording,
        earlier: impl Iterator<Item = Option<&'a Wording>>,
    ) -> (Vec<PerUnit>, PerUnit) {
        self.visit(reply, |cell, own| *cell |= own);
        let each = earlier.map(|post| {
            post.map_or_else(PerUnit::default, |post| {
                self.visit(post, |cell, own| *cell |= (*cell & own) << MET)
            })
        });
        let each = each.collect();
        let mut any = PerUnit::default();
        for unit in UNITS {
            let met = |&&hash: &&u16| self.0[usize::from(hash)] >> MET >> unit as u8 & 1 == 1;
            any[unit as usize] = reply.hashes(unit).iter().filter(met).count() as u16;
        }
        self.visit(reply, |cell, _| *cell = 0);
        (each, any)
    }

    /// Changes the cell of each of the post's hashes, and counts those that the reply has.
    fn visit(&mut self, post: &Wording, change: impl Fn(&mut u8, u8)) -> PerUnit {
        let mut shared = PerUnit::default();
        for unit in UNITS {
            let (own, mut sum) = (1 << unit as u8, 0);
            for &hash in post.hashes(unit) {
                let cell = &mut self.0[usize::from(hash)];
                sum += u16::from(*cell & own);
                change(cell, own);
            }
            shared[unit as usize] = sum >> unit as u8;
        }
        shared
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_terms_and_pairs_are_counted_for_each_post_and_for_all() {
        let reply = Wording::of("The night buses are cheaper");
        let earlier = ["Take the night train", "Trams are cheap"].map(Wording::of);
        let mut overlap = Overlap::default();
        let posts = [Some(&earlier[0]), None, Some(&earlier[1])];
        let (each, any) = overlap.count(&reply, posts.into_iter());
        assert_eq!(any, [3, 2, 1]);
        assert_eq!(each, [[2, 1, 1], [0, 0, 0], [1, 1, 0]]);
        assert!(overlap.0.iter().all(|&cell| cell == 0));
    }
}
