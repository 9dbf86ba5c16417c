-- Values arrive as <span class="literal">. Typst would turn their dashes, dots and quotes into
-- typography, and a leading "- " into a list, so it gets each as a string.
local function typst_string(text)
  local out, run = {}, 0
  for _, code in utf8.codes(text) do
    run = code == 32 and 0 or run + 1
    -- An empty box lets a long word wrap. A zero-width space would be copied with a revision.
    if run > 32 then
      out[#out + 1], run = '";#box();#"', 1
    end
    local char = utf8.char(code)
    out[#out + 1] = char:match("^[A-Za-z0-9 ]$") and char or string.format("\\u{%x}", code)
  end
  return '#"' .. table.concat(out) .. '";'
end

function Span(span)
  if span.classes:includes("literal") and quarto.doc.is_format("typst") then
    return pandoc.RawInline("typst", typst_string(pandoc.utils.stringify(span)))
  end
end

function Div(div)
  if div.classes:includes("verbatim") and quarto.doc.is_format("typst") then
    div.content:insert(1, pandoc.RawBlock("typst", "#verbatim["))
    div.content:insert(pandoc.RawBlock("typst", "]"))
    return div.content
  end
end

-- Pandoc shares out the width by the length of the Markdown, which escaping has distorted.
function Table(grid)
  for column, spec in ipairs(grid.colspecs) do
    grid.colspecs[column] = { spec[1] }
  end
  return grid
end
