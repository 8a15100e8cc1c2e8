//! Turns rules about paths into bubblewrap's mounts. The rule for the nearest directory applies.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A directory is empty, and what is written there ends with the command.
    Hidden,
    Read,
    Write,
}

/// All that no rule covers is read-only.
#[derive(Debug, Default)]
pub struct Mounts {
    /// By real path. A directory sorts before what it holds, which is the order in which to mount them.
    rules: BTreeMap<PathBuf, Access>,
    /// The links on the way to those paths, each with its target.
    links: BTreeMap<PathBuf, PathBuf>,
}

/// A path that exists, and the links by which it was reached.
struct Route {
    real: PathBuf,
    links: Vec<(PathBuf, PathBuf)>,
}

impl Route {
    fn to(path: &Path) -> Option<Route> {
        // This fails for a circle of links too, so the walk below ends.
        path.canonicalize().ok().filter(|_| path.is_absolute())?;
        let mut route = Route { real: PathBuf::new(), links: Vec::new() };
        route.follow(path);
        Some(route)
    }

    fn follow(&mut self, path: &Path) {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(self.real.pop()),
                _ => self.real.push(part),
            }
            if let Ok(target) = self.real.read_link() {
                self.links.push((self.real.clone(), target.clone()));
                self.real.pop();
                self.follow(&target);
            }
        }
    }
}

pub(super) fn argument(path: &Path) -> Result<String> {
    path.to_str().map(str::to_owned).with_context(|| format!("the path {} is not UTF-8", path.display()))
}

impl Mounts {
    /// Of two rules for one path, the later wins. Those for missing paths and for `/` are dropped.
    pub(super) fn of(rules: impl IntoIterator<Item = (PathBuf, Access)>) -> Mounts {
        let mut routes: Vec<_> =
            rules.into_iter().filter_map(|(path, it)| Some((Route::to(&path)?, it))).collect();
        routes.retain(|(route, _)| route.real.parent().is_some());
        let all = Mounts::of_routes(&routes);
        // An earlier command may have made such a link, to have something else opened for the next.
        let is_planted =
            |route: &Route| route.links.iter().any(|(link, _)| all.around(link) == Access::Write);
        routes.retain(|(route, access)| *access == Access::Hidden || !is_planted(route));
        Mounts::of_routes(&routes)
    }

    fn of_routes(routes: &[(Route, Access)]) -> Mounts {
        Mounts {
            rules: routes.iter().map(|(route, access)| (route.real.clone(), *access)).collect(),
            links: routes.iter().flat_map(|(route, _)| route.links.clone()).collect(),
        }
    }

    fn at(&self, real: &Path) -> Access {
        real.ancestors().find_map(|dir| self.rules.get(dir).copied()).unwrap_or(Access::Read)
    }

    fn around(&self, real: &Path) -> Access {
        real.parent().map_or(Access::Read, |dir| self.at(dir))
    }

    /// Returns what a command can do with a path, if that exists.
    pub fn access(&self, path: &Path) -> Option<Access> {
        let route = Route::to(path)?;
        Some(if self.lost_link(&route).is_some() { Access::Hidden } else { self.at(&route.real) })
    }

    fn lost_link<'r>(&self, route: &'r Route) -> Option<&'r PathBuf> {
        let mut links = route.links.iter().map(|(link, _)| link);
        links.find(|link| self.around(link) == Access::Hidden && !self.links.contains_key(*link))
    }

    /// Returns the first link or file on the way to `path` that a command does not find.
    pub(super) fn first_hidden(&self, path: &Path) -> Option<PathBuf> {
        let route = Route::to(path)?;
        // A directory above a mount is there, although it holds nothing else.
        let is_made = self.rules.keys().any(|it| it.starts_with(&route.real));
        let is_hidden = self.at(&route.real) == Access::Hidden && !is_made;
        self.lost_link(&route).cloned().or(is_hidden.then_some(route.real))
    }

    pub(super) fn arguments(&self) -> Result<Vec<String>> {
        let mut args =
            Vec::from(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"].map(str::to_owned));
        for (real, access) in &self.rules {
            let path = argument(real)?;
            let words: &[&str] = match (access, self.around(real)) {
                (Access::Hidden, _) if real.is_dir() => &["--tmpfs", &path],
                (Access::Hidden, Access::Hidden) | (Access::Read, Access::Read) => &[],
                (Access::Hidden, _) => &["--ro-bind", "/dev/null", &path],
                (Access::Read, _) => &["--ro-bind", &path, &path],
                (Access::Write, _) => &["--bind", &path, &path],
            };
            args.extend(words.iter().map(|&word| word.to_owned()));
        }
        for (link, target) in self.links.iter().filter(|(link, _)| self.around(link) == Access::Hidden) {
            args.extend(["--symlink".to_owned(), argument(target)?, argument(link)?]);
        }
        Ok(args)
    }
}

#[cfg(test)]
mod tests {
    use super::{Access::*, *};
    use crate::sys::files;

    #[test]
    fn the_nearest_rule_applies_through_links() {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().canonicalize().unwrap();
        for dir in ["disk/me/keys", "disk/me/cache", "disk/me/v1", "disk/me/work/.git", "other"] {
            files::make_dir(&root.join(dir)).unwrap();
        }
        let links =
            [("home", "disk/me"), ("home/tool", "v1"), ("home/alias", "v1"), ("home/cache/x", "../keys")];
        for (link, target) in links {
            files::symlink(Path::new(target), &root.join(link)).unwrap();
        }
        let rules = [
            ("home/work/.git", Read),
            ("home/work", Write),
            ("home", Read),
            ("home", Hidden),
            ("home/tool", Read),
            ("home/cache", Write),
            ("home/cache/x", Read),
            ("home/missing", Read),
        ];
        let mounts = Mounts::of(rules.map(|(path, access)| (root.join(path), access)));
        let rows = [
            ("other", Some(Read)),
            ("disk/me/keys", Some(Hidden)),
            ("home/cache/x", Some(Hidden)),
            ("home/tool", Some(Read)),
            ("home/alias", Some(Hidden)),
            ("home/work", Some(Write)),
            ("home/work/.git", Some(Read)),
            ("home/missing", None),
        ];
        for (path, expected) in rows {
            assert_eq!(mounts.access(&root.join(path)), expected, "{path}");
        }
    }
}
