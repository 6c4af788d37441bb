//! The memory of this machine, and the limits of the control groups that this process is in.
//!
//! A container sees its own group at the top. Under systemd, Slurm or YARN, and in a privileged
//! container, the limit is on a group further down.

use std::fs::read_to_string;
use std::path::Path;

use sysinfo::{MemoryRefreshKind, System};

pub struct Memory {
    pub total: usize,
    /// The page cache counts as free.
    pub free: usize,
}

/// Where a version of cgroups keeps a group's limit, and the line for its use in `memory.stat`.
struct Hierarchy {
    controller: &'static str,
    limit: &'static str,
    used: &'static str,
}

const HIERARCHIES: [Hierarchy; 2] = [
    Hierarchy { controller: "", limit: "memory.max", used: "anon " },
    Hierarchy { controller: "memory", limit: "memory.limit_in_bytes", used: "total_rss " },
];

impl Memory {
    pub fn now() -> Self {
        let mut system = System::new();
        system.refresh_memory_specifics(MemoryRefreshKind::everything());
        let known = |bytes: u64| if bytes == 0 { usize::MAX } else { bytes as usize };
        let machine = Self {
            total: known(system.total_memory()),
            free: known(system.available_memory()).saturating_add(system.free_swap() as usize),
        };
        let membership = read_to_string("/proc/self/cgroup").unwrap_or_default();
        machine.within(&membership, Path::new("/sys/fs/cgroup"))
    }

    /// The tightest limit of the process's groups and those above them.
    fn within(mut self, membership: &str, mount: &Path) -> Self {
        for hierarchy in &HIERARCHIES {
            let top = mount.join(hierarchy.controller);
            let groups = hierarchy.own_group(membership).into_iter().flat_map(Path::ancestors);
            for limited in groups.filter_map(|group| hierarchy.memory_of(&top.join(group))) {
                (self.total, self.free) =
                    (self.total.min(limited.total), self.free.min(limited.free));
            }
        }
        self
    }
}

impl Hierarchy {
    fn own_group<'a>(&self, membership: &'a str) -> Option<&'a Path> {
        membership.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
            controllers.split(',').any(|name| name == self.controller).then(|| Path::new(group))
        })
    }

    fn memory_of(&self, group: &Path) -> Option<Memory> {
        let total: usize = read_to_string(group.join(self.limit)).ok()?.trim().parse().ok()?;
        let stat = read_to_string(group.join("memory.stat")).unwrap_or_default();
        let used = stat.lines().find_map(|line| line.strip_prefix(self.used)?.parse().ok());
        Some(Memory { total, free: total.saturating_sub(used.unwrap_or(0)) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limited(membership: &str, files: &[(&str, &str)]) -> std::io::Result<(usize, usize)> {
        let mount = tempfile::tempdir()?;
        for (name, content) in files {
            let path = mount.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
            std::fs::write(path, content)?;
        }
        let memory = Memory { total: 9000, free: 8000 }.within(membership, mount.path());
        Ok((memory.total, memory.free))
    }

    #[test]
    fn a_limit_on_any_enclosing_group_counts() -> std::io::Result<()> {
        let nested = [
            ("jobs/memory.max", "1000\n"),
            ("jobs/memory.stat", "anon_thp 5\nanon 300\nfile 600\n"),
            ("jobs/one/memory.max", "max\n"),
            ("other/memory.max", "10\n"),
        ];
        assert_eq!(limited("0::/jobs/one\n", &nested)?, (1000, 700));
        assert_eq!(limited("0::/\n", &nested)?, (9000, 8000));
        Ok(())
    }

    #[test]
    fn a_container_has_its_own_group_at_the_top() -> std::io::Result<()> {
        assert_eq!(limited("0::/\n", &[("memory.max", "2000\n")])?, (2000, 2000));
        let first_version =
            [("memory/memory.limit_in_bytes", "2000\n"), ("memory/memory.stat", "total_rss 50\n")];
        assert_eq!(
            limited("5:cpu,cpuacct:/a\n4:memory:/docker/b\n", &first_version)?,
            (2000, 1950)
        );
        Ok(())
    }
}
