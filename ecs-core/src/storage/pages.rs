//! Decides whether to ask Linux to back a large column with huge pages.
//!
//! A pass over such a column then takes 512 times fewer page faults and address translations.

/// From this size on, an allocation holds at least one whole huge page wherever it begins.
pub(super) const LARGE_BYTES: usize = 4 << 20;

pub(super) const PAGE_BYTES: usize = 4096;
/// A huge page is 2⁹ pages.
const HUGE_ORDER: usize = 9;

const CAN_ADVISE: bool =
    cfg!(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)));

pub(super) fn huge_pages_help(bytes: usize) -> bool {
    let read = |path: &str| std::fs::read_to_string(path).unwrap_or_default();
    CAN_ADVISE
        && bytes >= LARGE_BYTES
        // In the other modes, huge pages come unasked or never.
        && read("/sys/kernel/mm/transparent_hugepage/enabled").contains("[madvise]")
        // Without a free huge page, the first touch of advised memory waits while the kernel compacts.
        && free_huge_bytes(&read("/proc/buddyinfo")) >= bytes as u64
}

/// Each line of `/proc/buddyinfo` names a zone in four words, and then counts its free blocks of 1, 2, 4, .. pages.
fn free_huge_bytes(buddyinfo: &str) -> u64 {
    // The kernel keeps the zones for devices in reserve while there is another.
    let zones = buddyinfo.lines().filter(|zone| !zone.contains("DMA") || !buddyinfo.contains("Normal"));
    let blocks = zones.flat_map(|zone| zone.split_whitespace().skip(4).enumerate().skip(HUGE_ORDER));
    blocks.map(|(order, count)| count.parse().unwrap_or(0) * ((PAGE_BYTES as u64) << order)).sum()
}

#[cfg(test)]
mod tests {
    use super::free_huge_bytes;

    #[test]
    fn only_whole_huge_pages_outside_the_reserve_count_as_free() {
        let reserve = "Node 0, zone    DMA32  3 4 4 2 0 2 0 2 3 2 10\n";
        let normal =
            |huge: &str| format!("{reserve}Node 0, zone   Normal  900 900 900 900 900 900 900 900 900 {huge}\n");
        assert_eq!(free_huge_bytes(&normal("0 0")), 0);
        assert_eq!(free_huge_bytes(&normal("3 5")), 26 << 20);
        assert_eq!(free_huge_bytes(reserve), 44 << 20);
        assert_eq!(free_huge_bytes(""), 0);
    }
}
