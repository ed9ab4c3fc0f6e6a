//! The topics that someone may read.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const ALL: &str = "*";
const NONE: &str = "-";

/// Names in lower case. `*` stands for every topic, and for threads that have none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Topics(BTreeSet<String>);

impl Topics {
    pub fn all() -> Self {
        Self::from(vec![ALL.to_owned()])
    }

    pub fn allows(&self, topic: Option<&str>) -> bool {
        self.0.contains(ALL) || topic.is_some_and(|topic| self.0.contains(&topic.to_lowercase()))
    }

    /// `None` if there is no limit.
    pub fn names(&self) -> Option<&BTreeSet<String>> {
        (!self.0.contains(ALL)).then_some(&self.0)
    }

    /// These topics, or only `topic` if one is given.
    pub fn narrowed_to(self, topic: Option<&str>) -> Self {
        match topic {
            None | Some(ALL) => self,
            Some(topic) if self.allows(Some(topic)) => Self::from(vec![topic.to_owned()]),
            Some(_) => Self::default(),
        }
    }
}

impl From<Vec<String>> for Topics {
    fn from(names: Vec<String>) -> Self {
        let names = names.iter().map(|name| name.trim().to_lowercase());
        Self(names.filter(|name| !name.is_empty() && name != NONE).collect())
    }
}

/// As [`FromStr`] reads it.
impl fmt::Display for Topics {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.0.iter().map(String::as_str));
        out.write_str(&if names.is_empty() { NONE.to_owned() } else { names.join(", ") })
    }
}

impl FromStr for Topics {
    type Err = Infallible;

    fn from_str(list: &str) -> Result<Self, Infallible> {
        Ok(list.split(',').map(str::to_owned).collect::<Vec<_>>().into())
    }
}
