import openpyxl
book = openpyxl.load_workbook(INPUT_PATH)
sheet = book.active
sheet['B1'] = sheet['A1'].value * 1 + 1
book.save(OUTPUT_PATH)
# checked
