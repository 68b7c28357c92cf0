//! Reads, adds and spells decimal numbers exactly.

/// Beyond any float, and so a bound on the zeros that are ever written out.
const MAX_EXPONENT: i32 = 400;
const QUOTIENT_DIGITS: u32 = 17;
const QUOTIENT_PLACES: i32 = 4;

/// `digits × 10^exponent`, with no zero at the end of `digits`. Equal numbers are equal here.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Decimal {
    digits: i128,
    exponent: i32,
}

impl Decimal {
    pub fn new(mut digits: i128, mut exponent: i32) -> Self {
        if digits == 0 {
            return Self::default();
        }
        while digits % 10 == 0 {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        Self { digits, exponent }
    }

    /// Takes up to 38 significant digits.
    pub fn parse(text: &str) -> Option<Self> {
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let all = [whole, fraction].concat();
        let significant = all.trim_end_matches('0');
        if significant.len() < all.len() && matches!(significant, "" | "-" | "+") {
            return Some(Self::default());
        }
        let shift = i32::try_from(all.len() - significant.len()).ok()? - i32::try_from(fraction.len()).ok()?;
        let exponent = shift.checked_add(exponent.parse().ok()?)?;
        (-MAX_EXPONENT..=MAX_EXPONENT).contains(&exponent).then_some(Self::new(significant.parse().ok()?, exponent))
    }

    pub fn integer(self) -> Option<i64> {
        self.digits_at(0)?.try_into().ok()
    }

    /// The precision and the scale of the narrowest `decimal` type that holds it.
    pub fn size(self) -> (u32, u32) {
        let digits = self.digits.unsigned_abs().checked_ilog10().unwrap_or(0) + 1;
        let (zeros, scale) = (self.exponent.max(0).unsigned_abs(), self.exponent.min(0).unsigned_abs());
        ((digits + zeros).max(scale), scale)
    }

    pub fn checked_add(self, other: Self) -> Option<Self> {
        let exponent = self.exponent.min(other.exponent);
        Some(Self::new(self.digits_at(exponent)?.checked_add(other.digits_at(exponent)?)?, exponent))
    }

    /// Rounded to 17 significant digits, or to four places if that keeps more.
    pub fn divided_by(self, count: u64) -> Self {
        let (Self { mut digits, mut exponent }, count) = (self, i128::from(count));
        let is_short = |digits: i128| digits != 0 && (digits / count).unsigned_abs() < 10_u128.pow(QUOTIENT_DIGITS - 1);
        while (is_short(digits) || exponent > -QUOTIENT_PLACES)
            && let Some(finer) = digits.checked_mul(10)
        {
            (digits, exponent) = (finer, exponent - 1);
        }
        Self::new(digits / count + digits % count * 2 / count, exponent)
    }

    /// All of its digits, with at least `scale` after the point.
    pub fn padded(self, scale: i32) -> String {
        let places = scale.clamp(0, MAX_EXPONENT).max(-self.exponent);
        let zeros = "0".repeat((self.exponent + places).unsigned_abs() as usize);
        let places = places.unsigned_abs() as usize;
        let digits = if self.digits == 0 { String::new() } else { self.digits.unsigned_abs().to_string() + &zeros };
        let digits = format!("{digits:0>width$}", width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        format!("{}{whole}{}{fraction}", if self.digits < 0 { "-" } else { "" }, if places > 0 { "." } else { "" })
    }

    fn digits_at(self, exponent: i32) -> Option<i128> {
        self.digits.checked_mul(10_i128.checked_pow((self.exponent - exponent).try_into().ok()?)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_is_padded_and_never_rounded() {
        for (text, scale, shown) in [
            ("2", 2, Some("2.00")),
            ("1.005", 2, Some("1.005")),
            ("-.05", 0, Some("-0.05")),
            ("-0.0", 1, Some("0.0")),
            ("1.2e3", 0, Some("1200")),
            ("1e2147483647", 0, None),
            ("inf", 0, None),
            ("", 0, None),
        ] {
            assert_eq!(Decimal::parse(text).map(|number| number.padded(scale)).as_deref(), shown, "{text}");
        }
    }

    #[test]
    fn a_mean_is_rounded_at_its_last_digit() {
        for (sum, count, mean) in [
            ("2328.6", 412, "5.6519417475728155"),
            ("-2", 3, "-0.66666666666666667"),
            ("18446744073709551613", 2, "9223372036854775806.5"),
            ("0", 5, "0"),
        ] {
            assert_eq!(Decimal::parse(sum).map(|sum| sum.divided_by(count).padded(0)).as_deref(), Some(mean));
        }
    }
}
