//! The merged cells of a sheet: values that span several rows, and headers of two rows.

use calamine::Dimensions;

use super::Record;
use super::number::parse_number;

/// Gives the value of a cell that was merged downward to each of its rows, and joins a header of two rows into one.
pub(super) fn unmerge(records: &mut Vec<Record>, regions: &[Dimensions]) {
    for region in regions {
        fill_downward(records, region);
    }
    // A title has a single cell.
    let Some(top) = records.iter().position(|record| record.filled().count() > 1) else { return };
    if let Some(names) = records.get(top + 1).and_then(|bottom| joined_names(&records[top], bottom, regions)) {
        records[top + 1].cells = names.into();
        records.remove(top);
    }
}

fn fill_downward(records: &mut [Record], region: &Dimensions) {
    let first_line = region.start.0 as usize + 1;
    let last_line = region.end.0 as usize + 1;
    let column = region.start.1 as usize;
    let Ok(first) = records.binary_search_by_key(&first_line, |record| record.line) else { return };
    let value = records[first].cell(column).to_owned();
    if value.is_empty() {
        return;
    }
    for record in records[first + 1..].iter_mut().take_while(|record| record.line <= last_line) {
        let width = record.cells.len().max(column + 1);
        let cell = |place| if place == column { value.as_str() } else { record.cell(place) };
        record.cells = (0..width).map(cell).collect();
    }
}

/// The names of a header whose `top` row has headings over several columns, such as "Size width" and "Size depth".
///
/// A `bottom` row that names every column in its own way is the header by itself, and gives `None`.
fn joined_names(top: &Record, bottom: &Record, regions: &[Dimensions]) -> Option<Vec<String>> {
    let has_numbers = top.filled().any(|(_, cell)| parse_number(cell).is_some());
    if bottom.line != top.line + 1 || has_numbers {
        return None;
    }
    let width = top.cells.len().max(bottom.cells.len());
    let mut headings: Vec<_> = (0..width).map(|place| top.cell(place)).collect();
    let mut has_heading_over_names = false;
    for region in regions.iter().filter(|region| region.end.0 as usize + 1 == top.line && region.end.1 > region.start.1)
    {
        let places = region.start.1 as usize..width.min(region.end.1 as usize + 1);
        if places.len() > 1 && places.clone().all(|place| !bottom.cell(place).is_empty()) {
            has_heading_over_names = true;
            headings[places].fill(top.cell(region.start.1 as usize));
        }
    }

    let needs_its_heading = |place: usize| {
        let name = bottom.cell(place);
        let is_repeated = (0..place).any(|earlier| bottom.cell(earlier) == name);
        !headings[place].is_empty() && (name.is_empty() || name == headings[place] || is_repeated)
    };
    // Under a heading, a number may be a name, such as a year. Anywhere else it shows that the row holds data.
    let is_data = |place: usize| {
        let shares_its_heading = headings.iter().filter(|&&heading| heading == headings[place]).count() > 1;
        !shares_its_heading && parse_number(bottom.cell(place)).is_some()
    };
    if !has_heading_over_names || !(0..width).any(needs_its_heading) || (0..width).any(is_data) {
        return None;
    }
    let name = |(place, &heading): (usize, &&str)| match bottom.cell(place) {
        same if same == heading => heading.to_owned(),
        name => format!("{heading} {name}").trim().to_owned(),
    };
    Some(headings.iter().enumerate().map(name).collect())
}
