/// A summary of many values that depends on all their bits, but not on their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest(u64);

impl Digest {
    /// Adds one entity's value.
    pub fn push(&mut self, floats: &[f32]) {
        let hash = floats.iter().fold(1, |hash, float| mix(hash ^ u64::from(float.to_bits())));
        self.0 = self.0.wrapping_add(hash);
    }

    /// The digest of one number.
    pub fn of(number: u32) -> Self {
        Self(number.into())
    }

    /// The digest as a number, to pass between processes.
    pub fn to_bits(self) -> u64 {
        self.0
    }
}

impl std::ops::Add for Digest {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl std::iter::Sum for Digest {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| sum + part)
    }
}

impl<T: AsRef<[f32]>> FromIterator<T> for Digest {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut digest = Self::default();
        values.into_iter().for_each(|value| digest.push(value.as_ref()));
        digest
    }
}

#[inline]
pub(crate) fn mix(value: u64) -> u64 {
    let product = value.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 29)
}

#[cfg(test)]
mod tests {
    use super::Digest;

    #[test]
    fn order_of_entities_does_not_count() {
        assert_eq!(Digest::from_iter([[1.0], [2.0]]), Digest::from_iter([[2.0], [1.0]]));
    }

    #[test]
    fn one_bit_counts() {
        assert_ne!(Digest::from_iter([[1.0]]), Digest::from_iter([[1.0_f32.next_up()]]));
    }

    #[test]
    fn an_entity_of_zeros_counts() {
        assert_ne!(Digest::from_iter([[0.0]]), Digest::default());
    }
}
