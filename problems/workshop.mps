* How many doors and windows should a workshop make from its wood, paint and labour?
NAME WORKSHOP
OBJSENSE
    MAX
ROWS
 N profit
 L wood
 L paint
 L labour
COLUMNS
 doors profit 3 wood 1
 doors labour 3
 windows profit 5 paint 2
 windows labour 2
RHS
 stock wood 4 paint 12
 stock labour 18
ENDATA
