//! The merged cells of a sheet: values that span several rows, and headers of two rows.

use calamine::Dimensions;

use super::Memory;
use crate::cell::Cell;
use crate::error::Problem;
use crate::number::parse_number;
use crate::record::Record;

/// Gives the value of a cell that was merged downward to each of its rows, and joins a header of two rows into one.
pub(super) fn unmerge(records: &mut Vec<Record>, regions: &[Dimensions], memory: &mut Memory) -> Result<(), Problem> {
    for region in regions {
        fill_downward(records, region, memory)?;
    }
    // A title has a single cell.
    let Some(top) = records.iter().position(|record| record.filled().count() > 1) else { return Ok(()) };
    if let Some(names) = records.get(top + 1).and_then(|bottom| joined_names(&records[top], bottom, regions)) {
        records[top + 1] = Record { cells: names.into(), ..Record::on_line(records[top + 1].line) };
        records.remove(top);
    }
    Ok(())
}

fn fill_downward(records: &mut [Record], region: &Dimensions, memory: &mut Memory) -> Result<(), Problem> {
    let first_line = region.start.0 as usize + 1;
    let last_line = region.end.0 as usize + 1;
    let column = region.start.1 as usize;
    let Ok(first) = records.binary_search_by_key(&first_line, |record| record.line) else { return Ok(()) };
    let (above, below) = records.split_at_mut(first + 1);
    let value = above[first].typed_cell(column);
    if value.text.is_empty() {
        return Ok(());
    }
    for record in below.iter_mut().take_while(|record| record.line <= last_line) {
        let width = record.cells.len().max(column + 1);
        memory.take(width - record.cells.len() + 1, value.text.len())?;
        let mut filled = Record::on_line(record.line);
        for place in 0..width {
            let cell: Cell = if place == column { value } else { record.typed_cell(place) };
            filled.push(cell);
        }
        *record = filled;
    }
    Ok(())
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
