"""A gateway from MOSIP's Secure Biometric Interface (SBI) 0.9.5 to the HTTP API. docs/sbi.md is the manual.

It runs on the registration computer, so it imports no models, OpenCV or GPIO.
"""
